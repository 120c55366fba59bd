"""Decodes planned pieces on an NVIDIA GPU's video engines (NVDEC). The frames stay on the GPU.

NVDEC is for sound video. At any sign of damage it raises `NvdecError`, and the CPU's decoder, which
knows which frames to leave out, decodes the case instead.
"""

import heapq
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import av
import numpy as np
import torch
from torch import Tensor

from worker.video.bitstream import Bitstream
from worker.video.cpu import CpuDecoder
from worker.video.nv12 import Nv12Converter
from worker.video.nvdec_reports import count_damage_reports
from worker.video.picture import DecodedFrame, Decoder, Size
from worker.video.plan import Piece
from worker.video.source import Source
from worker.video.stereo import Views
from worker.video.timeline import Request

CODECS = {"h264": "H264", "hevc": "HEVC"}
OPEN_GOP_H264 = "open-GOP h264"  # checked by itself, so that failing it spares other H.264
# GPU decoders have got 10-bit video wrong, and cannot decode 10-bit or 4:2:2 H.264 at all.
PIXEL_FORMATS = ("yuv420p", "yuvj420p")
SMALLEST_SIDE, LARGEST_SIDE = 144, 4096

# PyTorch caches GPU memory for each stream, so a new session takes over a closed one's stream.
_idle_streams: defaultdict[torch.device, list[torch.cuda.Stream]] = defaultdict(list)


class NvdecError(Exception):
    """The GPU's result cannot be trusted, so the case must be decoded on the CPU."""


class DamageReportedError(NvdecError):
    """The hardware met a frame that it could not decode properly."""


class Session:
    """One hardware decoder, and the CUDA stream on which it delivers frames."""

    def __init__(self, codec: str, device: torch.device) -> None:
        import PyNvVideoCodec as nvc

        idle = _idle_streams[device]
        try:
            self._stream = idle.pop()
        except IndexError:
            self._stream = torch.cuda.Stream(device)
        weakref.finalize(self, idle.append, self._stream)
        self._packet_type = nvc.PacketData
        self._decoder = nvc.CreateDecoder(
            gpuid=device.index or 0,
            codec=getattr(nvc.cudaVideoCodec, CODECS[codec]),
            cudacontext=0,  # the primary context, which PyTorch uses too
            cudastream=self._stream.cuda_stream,
            usedevicememory=True,
        )

    @contextmanager
    def on_its_stream(self) -> Iterator[list[Tensor]]:
        """Runs PyTorch's work on the decoder's stream, so that it follows the copy of each frame.

        Tensors put on the yielded list are safe to use on the default stream afterwards.
        """
        results: list[Tensor] = []
        with torch.cuda.stream(self._stream):
            yield results
        self._stream.synchronize()
        for result in results:
            result.record_stream(torch.cuda.default_stream(self._stream.device))

    def decode(self, data: bytes) -> list[Any]:
        """Returns the NV12 frames that are next in display order, valid until the next call."""
        packet = self._packet_type()
        packet.bsl_data, packet.bsl = np.frombuffer(data, np.uint8).ctypes.data, len(data)
        return list(self._decoder.Decode(packet))

    def flush(self) -> list[Any]:
        """Returns the frames that were still held back, and readies it for another keyframe."""
        return list(self._decoder.Decode(self._packet_type()))


def count_engines(device: torch.device) -> int:
    import PyNvVideoCodec as nvc

    return max(1, nvc.GetDecoderCaps(gpuid=device.index or 0).get("num_decoder_engines", 1))


class NvdecDecoder:
    """Tells frames apart by their order.

    NVDEC's parser deals out timestamps in rising order, whichever packets they came with. They say
    no more than the order does, and are all wrong once it has dropped a frame.
    """

    name = "nvdec"

    def __init__(
        self, source: Source, convert: Nv12Converter, session: Session, open_gop_failure: str | None
    ) -> None:
        self._bitstream = Bitstream(source.codec, source.extradata)
        self._source = source
        self._convert = convert
        self._session = session
        self._open_gop_failure = open_gop_failure
        self._awaited: list[int] = []  # a heap of the timestamps of frames yet to be returned
        self._wanted: dict[int | None, Request] = {}
        self._reports_before_run = 0

    def decode(self, piece: Piece) -> list[DecodedFrame]:
        pictures: list[DecodedFrame] = []
        with _as_nvdec_error(), self._session.on_its_stream() as results:
            header = b""
            if piece.first:
                header = self._bitstream.parameter_sets()
                self._reports_before_run = count_damage_reports()
            self._wanted |= piece.requests_by_pts
            for packet in piece.packets:
                self._expect(packet, piece)
                data = header + self._bitstream.with_start_codes(packet)
                pictures += self._keep_wanted(self._session.decode(data))
                header = b""
            if piece.last:
                pictures += self._keep_wanted(self._session.flush())
            if count_damage_reports() > self._reports_before_run:
                raise DamageReportedError("NVDEC reported a damaged frame.")
            if piece.last and self._awaited:
                raise NvdecError(f"NVDEC did not return {len(self._awaited)} frame(s).")
            results += [picture.image for picture in pictures]
        return pictures

    def _expect(self, packet: av.Packet, piece: Piece) -> None:
        """Notes the frame that this packet should give. Raises if NVDEC must not decode it."""
        if self._bitstream.has_zeroed_data(packet):
            raise NvdecError("Part of a frame's data has been overwritten with zeros.")
        if packet.pts not in piece.orphans:  # the parser reads an orphan, and returns no frame
            heapq.heappush(self._awaited, packet.pts or 0)
        elif self._open_gop_failure:
            raise NvdecError(self._open_gop_failure)

    def _keep_wanted(self, frames: list[Any]) -> list[DecodedFrame]:
        if len(frames) > len(self._awaited):
            raise NvdecError("NVDEC returned more frames than were expected.")
        pictures = []
        for frame in frames:
            if request := self._wanted.pop(heapq.heappop(self._awaited), None):
                image = self._convert(torch.from_dlpack(frame))
                pictures.append(DecodedFrame(request, self._source, image))
        return pictures


@contextmanager
def _as_nvdec_error() -> Iterator[None]:
    try:
        yield
    except NvdecError:
        raise
    except Exception as error:  # the binding raises many types, and any of them means the same
        raise NvdecError(describe(error)) from error


def describe(error: Exception) -> str:
    """Returns an error as one line. PyNvVideoCodec adds paragraphs of advice to some."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def suits_nvdec(source: Source) -> bool:
    """Whether a file is of a kind that goes to NVDEC, where that works."""
    return (
        source.codec in CODECS
        and source.pixel_format in PIXEL_FORMATS
        # `Nv12Converter` picks no field and no eye, and converts neither HDR nor a wide gamut.
        and not source.interlaced
        and source.views is Views.SINGLE
        and source.colour is None
        and all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in (source.width, source.height))
    )


@dataclass(frozen=True)
class Nvdec:
    """A GPU's engines. One session keeps one engine busy; more sessions than engines are slower."""

    device: torch.device
    engines: int
    # Why it is not trusted with a kind of video: a key of `CODECS`, or `OPEN_GOP_H264`.
    failures: Mapping[str, str] = field(default_factory=dict)

    def accepts(self, source: Source) -> bool:
        return suits_nvdec(source) and source.codec not in self.failures

    def open_decoder(self, source: Source, size: Size | None) -> Decoder:
        """Returns a decoder on NVDEC if it accepts the file, and one on the CPU otherwise."""
        if not self.accepts(source):
            return CpuDecoder(source, size)
        with _as_nvdec_error():
            convert = Nv12Converter(source, size, self.device)
            session = Session(source.codec, self.device)
            return NvdecDecoder(source, convert, session, self.failures.get(OPEN_GOP_H264))
