"""All of the NVDEC path that runs without a GPU, with FFmpeg standing in for the hardware."""

import gc
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from app.core.storage import FolderStorage
from models.features.runtime import Runtime
from models.scene.cues import field_extractor
from tests.support.clips import number_in, numbered, sample, write_clip
from tests.support.hdr import HLG, SDR, write_hdr
from tests.video.damage import KEY_EACH_SECOND, noise, overwrite_second_keyframe
from tests.video.nvdec_stand_in import LIBC, Hardware, StandIn
from tests.video.test_parts import cut
from worker.analysis.extraction import extract
from worker.store.signals import StoredCheckpoints
from worker.video import nvdec, nvdec_check
from worker.video.decoder_choice import with_best_decoder
from worker.video.nv12 import Nv12Converter
from worker.video.nvdec import OPEN_GOP_H264, Nvdec, NvdecError
from worker.video.nvdec_check import check_nvdec, trusted_nvdec
from worker.video.nvdec_reports import count_damage_reports
from worker.video.sampler import Sampler, inspect_videos

CPU = torch.device("cpu")
SIZE = (400, 224)
EVERY_KIND = {"h264", "hevc", OPEN_GOP_H264}
OPEN_GOP = "keyint=20:scenecut=0:bframes=3:b-adapt=0:open-gop=1"


class SwapsColours(Hardware):
    def nv12(self, frame):
        return torch.tensor(frame.to_ndarray())


class LosesAFrame(Hardware):
    def decode(self, data):
        return [frame for frame in super().decode(data) if frame.pts != 0]


class HidesDamage(Hardware):
    def report_damage(self, number):
        pass


class ShowsLeadingFrames(Hardware):
    def __init__(self, codec):
        super().__init__(codec)
        self.context.options = {"flags2": "+showall"}


class IsBusy(Hardware):
    def __init__(self, codec):
        raise RuntimeError("cuvidCreateDecoder returned error CUDA_ERROR_OUT_OF_MEMORY")


class SpoilsTheProcess(Hardware):
    def nv12(self, frame):
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(nvdec_check, "_verdicts", {})
    monkeypatch.setattr(nvdec, "_idle_streams", type(nvdec._idle_streams)(list))
    return StandIn(monkeypatch)


@pytest.fixture
def trusted(gpu, monkeypatch):
    """A GPU that has passed its check, whatever its hardware does afterwards."""
    monkeypatch.setattr("worker.video.decoder_choice.trusted_nvdec", lambda _: Nvdec(CPU, 2))
    return gpu


def decode_case(*paths, rate=4):
    """Returns each sample's picture, the decoders that made them, and the last choice."""

    def work(choice):
        pictures = sample(
            *paths, rate=rate, size=SIZE, open_decoder=choice.open_decoder, threads=choice.threads
        )
        decoders = {"nvdec" if torch.is_tensor(image) else "cpu" for image in pictures.values()}
        return pictures, decoders, choice

    return with_best_decoder(work, inspect_videos(paths), Runtime(CPU, "float32", use_nvdec=True))


def assert_as_on_the_cpu(pictures, *paths, rate=4):
    expected = sample(*paths, rate=rate, size=SIZE)
    assert pictures.keys() == expected.keys()
    for index, image in expected.items():
        picture = np.asarray(pictures[index])
        assert number_in(picture) == number_in(image)
        assert np.abs(picture - image.astype(int)).mean() < 1


def large(number):
    return cv2.resize(numbered(number), (640, 360))


def tagged(colorspace, color_range):
    def describe(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = colorspace, color_range

    return describe


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("a.mp4", {}),
        ("a.ts", {"options": {"g": "20"}}),
        ("a.mp4", {"codec": "libx265", "options": {"x265-params": "keyint=20:log-level=none"}}),
        ("a.mp4", {"prepare": tagged(1, 1)}),
        ("a.mp4", {"prepare": tagged(9, 2)}),
        ("a.mp4", {"prepare": lambda stream: stream.set_display_rotation(90)}),
        ("a.mp4", {"prepare": lambda stream: stream.set_display_rotation(0, hflip=True)}),
        ("a.mp4", {"prepare": lambda stream: stream.set_display_rotation(90, vflip=True)}),
    ],
)
def test_the_pictures_are_the_cpu_decoders(trusted, tmp_path, name, encoding):
    path = write_clip(tmp_path / name, range(70), draw=large, **encoding)
    pictures, decoders, choice = decode_case(path)
    assert (decoders, choice.nvdec_failure) == ({"nvdec"}, None)
    assert_as_on_the_cpu(pictures, path)


@pytest.mark.parametrize("transfer", [HLG, SDR])
def test_hdr_and_a_wide_gamut_go_to_the_cpu_even_in_8_bits(trusted, tmp_path, transfer):
    path = write_hdr(tmp_path / "a.mp4", transfer, draw=large, pix_fmt="yuv420p")
    assert decode_case(path)[1] == {"cpu"}


def test_pieces_of_one_stream_stay_on_nvdec(trusted, tmp_path):
    whole = write_clip(tmp_path / "a.ts", range(70), draw=large)
    pictures, decoders, _ = decode_case(*cut(whole, [whole.stat().st_size // 2]))
    assert decoders == {"nvdec"}
    assert_as_on_the_cpu(pictures, whole)


@pytest.mark.parametrize("extension", ["mp4", "ts"])
@pytest.mark.parametrize("pyramid", ["none", "strict", "normal"])
@pytest.mark.parametrize("rate", [1.5, 25])
def test_open_gop_h264_stays_on_nvdec(trusted, tmp_path, extension, pyramid, rate):
    options = {"x264-params": f"{OPEN_GOP}:b-pyramid={pyramid}", "preset": "veryfast"}
    path = write_clip(tmp_path / f"a.{extension}", range(70), draw=large, options=options)
    pictures, decoders, choice = decode_case(path, rate=rate)
    assert (decoders, choice.nvdec_failure) == ({"nvdec"}, None)
    assert_as_on_the_cpu(pictures, path, rate=rate)


@pytest.mark.parametrize(
    ("codec", "filler", "hardware", "reason"),
    [
        ("libx264", noise, Hardware, "reported a damaged frame"),
        ("libx264", bytes, HidesDamage, "zeros"),
        ("libx265", bytes, HidesDamage, "zeros"),
    ],
)
def test_damage_gives_the_samples_that_the_cpu_gives(
    trusted, tmp_path, caplog, codec, filler, hardware, reason
):
    trusted.hardware = hardware
    options = KEY_EACH_SECOND[codec]
    path = write_clip(tmp_path / "a.mp4", range(75), draw=large, codec=codec, options=options)
    intact = sample(path, rate=10, size=SIZE)
    pictures, _, choice = decode_case(overwrite_second_keyframe(path, filler), rate=10)
    assert list(pictures) == [*range(10), *range(20, 30)]
    assert all(np.array_equal(image, intact[index]) for index, image in pictures.items())
    assert reason in choice.nvdec_failure and reason in caplog.text


def test_no_checkpoint_holds_a_frame_from_before_nvdec_reported_damage(trusted, tmp_path):
    options = KEY_EACH_SECOND["libx264"]
    sound = write_clip(tmp_path / "sound.mp4", range(250), draw=large, options=options)
    damaged = write_clip(tmp_path / "damaged.mp4", range(250), draw=large, options=options)
    overwrite_second_keyframe(damaged, noise)
    extractors, runtime = [field_extractor(rate=10)], Runtime(CPU, "float32", use_nvdec=True)
    storage = FolderStorage(tmp_path / "kept", tmp_path)

    def extracted(video):
        checkpoints = StoredCheckpoints(storage, video.stem, [extractors[0].spec], seconds=0)
        found = extract(inspect_videos([video]), extractors, runtime, checkpoints=checkpoints)
        return found.details, [piece.decoded for piece in checkpoints.read()]

    details, pieces = extracted(sound)
    assert (details.decoder, details.nvdec_failure, pieces) == ("nvdec", None, [])
    details, pieces = extracted(damaged)
    assert details.decoder == "cpu" and details.nvdec_failure
    assert np.flatnonzero(~np.concatenate(pieces)).tolist() == list(range(10, 20))


def test_neighbours_are_those_that_the_cpu_gives(trusted, tmp_path):
    path = write_clip(tmp_path / "a.mp4", range(70), draw=large, options={"x264-params": OPEN_GOP})

    def neighbours(**decoder):
        pictures = Sampler(inspect_videos([path]), 3, SIZE, neighbours=True, **decoder).pictures()
        return [
            (number_in(np.asarray(each.neighbour.image)), each.neighbour.gap) for each in pictures
        ]

    assert neighbours(open_decoder=trusted_nvdec(CPU).open_decoder) == neighbours()


def test_one_cases_damage_does_not_count_against_the_next(trusted, tmp_path):
    path = write_clip(tmp_path / "a.mp4", range(20), draw=large)
    count_damage_reports()
    LIBC.printf(b"Decode Error occurred for picture 3\n")
    assert decode_case(path)[1] == {"nvdec"}


def test_reports_are_counted_while_pythons_output_is_left_alone():
    script = """
import ctypes
from worker.video.nvdec_reports import count_damage_reports as count
printf = ctypes.CDLL(None).printf
print(count())
for _ in range(9999):  # more than the pipe holds
    printf(b"Something else, number %d\\n", 1)
print(count())
printf(b"Decode Error occurred for picture %d\\n", 7)
print(count())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0\n0\n1\n"


@pytest.mark.parametrize(
    ("hardware", "failed", "reason"),
    [
        (Hardware, set(), ""),
        (SwapsColours, EVERY_KIND, "differ from the CPU's"),
        (LosesAFrame, EVERY_KIND, "did not return 1 frame"),
        (HidesDamage, {"h264", "hevc"}, "without reporting the damage"),
        (ShowsLeadingFrames, {OPEN_GOP_H264}, "open-GOP"),
    ],
)
def test_a_decoder_is_trusted_only_with_what_passes_the_check(gpu, hardware, failed, reason):
    gpu.hardware = hardware
    failures = check_nvdec(CPU).failures
    assert failures.keys() == failed
    assert all(reason in failure for failure in failures.values())


def test_a_driver_that_fails_on_open_gops_still_decodes_closed_ones(gpu, tmp_path):
    gpu.hardware = ShowsLeadingFrames
    closed = write_clip(tmp_path / "closed.mp4", range(50), draw=large)
    assert decode_case(closed)[1] == {"nvdec"}
    options = {"x264-params": OPEN_GOP}
    _, decoders, choice = decode_case(
        write_clip(tmp_path / "open.mp4", range(50), draw=large, options=options)
    )
    assert decoders == {"cpu"} and "check on open-GOP" in choice.nvdec_failure


def test_a_failed_check_is_reported_and_repeated_until_it_passes(gpu, tmp_path, caplog):
    path = write_clip(tmp_path / "a.mp4", range(20), draw=large)
    gpu.hardware = IsBusy
    _, decoders, choice = decode_case(path)
    assert decoders == {"cpu"}
    assert "OUT_OF_MEMORY" in choice.nvdec_failure and choice.nvdec_failure in caplog.text
    gpu.hardware = Hardware
    _, decoders, choice = decode_case(path)
    assert (decoders, choice.nvdec_failure) == ({"nvdec"}, None)
    gpu.hardware = IsBusy
    assert not trusted_nvdec(CPU).failures  # a pass is not checked again


def test_a_lasting_failure_is_checked_ever_less_often(gpu, monkeypatch):
    clock, checked_at = SimpleNamespace(monotonic=lambda: seconds), []

    def failing_check(device):
        checked_at.append(seconds)
        return Nvdec(device, 1, {"hevc": "It failed."})

    monkeypatch.setattr(nvdec_check, "time", clock)
    monkeypatch.setattr(nvdec_check, "check_nvdec", failing_check)
    for seconds in range(0, 1300, 10):  # noqa: B007  (the clock reads it)
        trusted_nvdec(CPU)
    assert checked_at == [0, 10, 70, 670, 1270]


def test_a_missing_library_is_reported_for_video_that_needed_it(gpu, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", None)
    h264 = write_clip(tmp_path / "a.mp4", range(5), draw=large)
    assert "PyNvVideoCodec" in decode_case(h264)[2].nvdec_failure
    mpeg4 = write_clip(tmp_path / "a.avi", range(5), draw=large, codec="mpeg4")
    assert decode_case(mpeg4)[2].nvdec_failure is None


@pytest.mark.parametrize(
    ("hardware", "formats", "expected"),
    [
        (Hardware, ["yuv420p10le"], {"cpu"}),
        (Hardware, ["yuv420p", "yuv422p"], {"cpu", "nvdec"}),
        (LosesAFrame, ["yuv420p"], {"cpu"}),
        (IsBusy, ["yuv420p"], {"cpu"}),
    ],
)
def test_what_it_cannot_decode_goes_to_the_cpu(trusted, tmp_path, hardware, formats, expected):
    trusted.hardware = hardware
    paths = [write_clip(tmp_path / f"{f}.mp4", range(50), draw=large, pix_fmt=f) for f in formats]
    pictures, decoders, choice = decode_case(*paths)
    assert decoders == expected
    assert bool(choice.nvdec_failure) == (hardware is not Hardware)
    assert_as_on_the_cpu(pictures, *paths)


def test_a_cuda_error_is_not_hidden_by_decoding_on_the_cpu(trusted, tmp_path):
    trusted.hardware = SpoilsTheProcess
    with pytest.raises(NvdecError, match="illegal memory access"):
        decode_case(write_clip(tmp_path / "a.mp4", range(20), draw=large))
    with pytest.raises(NvdecError, match="illegal memory access"):
        check_nvdec(CPU)


def test_later_cases_reuse_the_streams_of_earlier_ones(trusted, tmp_path):
    path = write_clip(tmp_path / "a.mp4", range(40), draw=large, options={"g": "10"})
    gc.disable()  # the streams must come back without waiting for a collection
    try:
        for _ in range(5):
            assert decode_case(path)[1] == {"nvdec"}
    finally:
        gc.enable()
    assert 1 <= len(trusted.streams) <= 2  # at most one for each engine


def test_the_conversion_uses_no_matrix_product(tmp_path):
    operations = set()

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            operations.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    (source,) = inspect_videos([write_clip(tmp_path / "a.mp4", range(1), draw=large)])
    convert = Nv12Converter(source, SIZE, CPU)
    with Recording():
        grey = convert(torch.full((540, 640), 128, dtype=torch.uint8))
    assert grey.shape == (224, 400, 3) and grey.unique().tolist() == [130]
    assert "sum" in operations
    assert not {name for name in operations if name.endswith(("mm", "mv", "dot", "convolution"))}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
def test_the_real_gpu_passes_the_check():
    assert check_nvdec(torch.device("cuda")).failures == {}
