"""Decodes planned pieces on an NVIDIA GPU's video engines. The frames stay on the GPU."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from worker.video.bitstream import Bitstream
from worker.video.cpu import CpuDecoder
from worker.video.nv12 import Nv12Converter
from worker.video.picture import Decoder, Picture, Size
from worker.video.plan import Piece
from worker.video.source import Source

CODECS = {"h264": "H264", "hevc": "HEVC"}
# GPU decoders have got 10-bit video wrong, and cannot decode 10-bit or 4:2:2 H.264 at all.
PIXEL_FORMATS = ("yuv420p", "yuvj420p")
SMALLEST_SIDE, LARGEST_SIDE = 144, 4096


class NvdecError(Exception):
    """The GPU's result cannot be trusted, so the case must be decoded on the CPU."""


class Session(Protocol):
    """One hardware decoder."""

    def working(self) -> AbstractContextManager[list[Tensor]]:
        """The context for feeding it. Tensors put on the list are safe to use afterwards."""

    def feed(self, data: bytes, pts: int) -> Iterator[tuple[int, Callable[[], Tensor]]]:
        """Each finished frame's time, and its NV12 pixels until the next call. No data flushes."""


class GpuSession:
    def __init__(self, codec: str, device: torch.device) -> None:
        import PyNvVideoCodec as nvc

        self._packet_type = nvc.PacketData
        # The decoder copies frames on this stream, so converting on it too keeps them in order.
        self._stream = torch.cuda.Stream(device)
        self._decoder = nvc.CreateDecoder(
            gpuid=device.index or 0,
            codec=getattr(nvc.cudaVideoCodec, CODECS[codec]),
            cudacontext=0,  # the primary context, which PyTorch uses too
            cudastream=self._stream.cuda_stream,
            usedevicememory=True,
        )

    @contextmanager
    def working(self) -> Iterator[list[Tensor]]:
        results: list[Tensor] = []
        with torch.cuda.stream(self._stream):
            yield results
        self._stream.synchronize()
        for result in results:
            result.record_stream(torch.cuda.default_stream(self._stream.device))

    def feed(self, data: bytes, pts: int) -> Iterator[tuple[int, Callable[[], Tensor]]]:
        packet = self._packet_type()
        if data:
            packet.bsl_data = np.frombuffer(data, np.uint8).ctypes.data
            packet.bsl, packet.pts = len(data), pts
        for frame in self._decoder.Decode(packet):
            yield frame.getPTS(), partial(torch.from_dlpack, frame)


def count_engines(device: torch.device) -> int:
    import PyNvVideoCodec as nvc

    return max(1, nvc.GetDecoderCaps(gpuid=device.index or 0).get("num_decoder_engines", 1))


class NvdecDecoder:
    name = "nvdec"

    def __init__(self, source: Source, convert: Nv12Converter, session: Session) -> None:
        self._bitstream = Bitstream(source.codec, source.extradata)
        self._convert = convert
        self._session = session
        self._origin = 0
        self._pending: dict[int, range | None] = {}

    def decode(self, piece: Piece) -> list[Picture]:
        pictures: list[Picture] = []
        with _as_nvdec_error(), self._session.working() as results:
            header = b""
            if piece.first:
                header = self._bitstream.parameter_sets()
                self._origin = min(packet.pts or 0 for packet in piece.packets)
            for packet in piece.packets:
                pts = (packet.pts or 0) - self._origin
                self._pending[pts] = piece.samples_by_pts.get(packet.pts)
                pictures += self._feed(header + self._bitstream.with_start_codes(packet), pts)
                header = b""
            if piece.last:
                pictures += self._feed(b"", 0)
                # The parser deals out timestamps in order, so one lost frame would shift the rest.
                if self._pending:
                    raise ValueError(f"{len(self._pending)} frame(s) were not returned")
            results += [picture.image for picture in pictures]
        return pictures

    def _feed(self, data: bytes, pts: int) -> list[Picture]:
        return [
            Picture(samples, self._convert(pixels()))
            for shown, pixels in self._session.feed(data, pts)
            if (samples := self._pending.pop(shown))
        ]


@contextmanager
def _as_nvdec_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the binding raises many types, and any of them means the same
        raise NvdecError(f"{type(error).__name__}: {error}") from error


@dataclass(frozen=True)
class Nvdec:
    """A GPU's engines. One session keeps one engine busy; more sessions than engines are slower."""

    device: torch.device
    engines: int
    open_session: Callable[[str, torch.device], Session] = GpuSession
    codecs: tuple[str, ...] = tuple(CODECS)

    def accepts(self, source: Source) -> bool:
        return (
            source.codec in self.codecs
            and source.pixel_format in PIXEL_FORMATS
            and not (source.interlaced or source.side_by_side)
            and all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in (source.width, source.height))
        )

    def open_decoder(self, source: Source, size: Size | None) -> Decoder:
        if not self.accepts(source):
            return CpuDecoder(source, size)
        with _as_nvdec_error():
            session = self.open_session(source.codec, self.device)
            return NvdecDecoder(source, Nv12Converter(source, size, self.device), session)
