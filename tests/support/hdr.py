"""Encodes ordinary pictures as HDR or wide-gamut video, by the formulas of ITU-R BT.2100."""

import av
import numpy as np

from tests.support.clips import numbered

PQ, HLG, SDR = 16, 18, 14
BT709, BT2020, P3 = 1, 9, 12
FROM_BT709 = {
    BT709: np.eye(3),
    # ITU-R BT.2087
    BT2020: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    P3: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def signal_of(light, transfer, white):
    """`light` is 1 at white, which is `white` nits in HDR."""
    if transfer == PQ:
        power = (light * white / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == HLG:
        scene = (light * white / 1000) ** (1 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return light ** (1 / 2.4)


def write_hdr(
    path,
    transfer,
    white=203,
    primaries=BT2020,
    *,
    numbers=range(3),
    draw=numbered,
    pix_fmt="yuv420p10le",
    codec="libx264",
    options=None,
):
    """`draw` gives ordinary levels. Those above 255 are highlights above white."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, {"crf": "12"} if options is None else options)
        (stream.height, stream.width), stream.pix_fmt = draw(0).shape[:2], pix_fmt
        context = stream.codec_context
        context.color_trc, context.color_primaries = transfer, primaries
        context.colorspace, context.color_range = 9, 1
        for index, number in enumerate(numbers):
            light = (draw(number) / 255) ** 2.4 @ np.transpose(FROM_BT709[primaries])
            frame = _as_yuv(signal_of(light, transfer, white))
            frame = frame.reformat(format=pix_fmt, interpolation="AREA")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _as_yuv(rgb):
    luma = rgb @ [0.2627, 0.6780, 0.0593]
    blue, red = (rgb[..., 2] - luma) / 1.8814, (rgb[..., 0] - luma) / 1.4746
    planes = [16 + 219 * luma, 128 + 224 * blue, 128 + 224 * red]
    pixels = np.round(256 * np.stack(planes, 2)).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(pixels, "yuv444p16le")
    frame.colorspace, frame.color_range = 9, 1
    return frame
