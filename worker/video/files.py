"""The forms that a video's bytes come in: a local file or a stored object, cut up or in DICOM."""

import io
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from pydicom import Dataset

VideoFile = Path | Callable[[], BinaryIO]

DICOM_MAGIC = slice(128, 132)
_PIXEL_DATA_HEADER = 12  # bytes: tag, type, padding and length
_DICOM_TAGS = ("FrameTime", "CineRate", "RecommendedDisplayFrameRate", "NumberOfFrames")


class VideoError(Exception):
    """A recording cannot be used. The message names the cause and never the file's name."""


def open_bytes(file: VideoFile) -> BinaryIO:
    try:
        return file.open("rb") if isinstance(file, Path) else file()
    except (FileNotFoundError, IsADirectoryError):
        raise VideoError("There is no such file.") from None


@dataclass(frozen=True)
class JoinedFiles:
    """Files that are one stream, which a recorder cut by size. Calling it opens them as one."""

    files: tuple[VideoFile, ...]
    sizes: tuple[int, ...]

    def __call__(self) -> BinaryIO:
        extents = [Extent(file, 0, size) for file, size in zip(self.files, self.sizes, strict=True)]
        return io.BufferedReader(_Extents(extents))


def join(first: VideoFile, second: VideoFile) -> JoinedFiles:
    if not isinstance(first, JoinedFiles):
        first = JoinedFiles((first,), (size_of(first),))
    return JoinedFiles((*first.files, second), (*first.sizes, size_of(second)))


def size_of(file: VideoFile) -> int:
    with open_bytes(file) as opened:
        return opened.seek(0, io.SEEK_END)


@dataclass(frozen=True)
class DicomVideo:
    stream: io.RawIOBase
    frame_rate: float | None  # for a bare stream, which has no clock of its own
    format: str | None  # FFmpeg's name for it, where the content alone would not tell


def unwrap_dicom(file: BinaryIO) -> DicomVideo:
    """Returns the video inside a DICOM file, to be read in place. Raises `VideoError` if none."""
    import pydicom
    from pydicom.encaps import parse_basic_offsets, parse_fragments
    from pydicom.filereader import _read_file_meta_info, read_preamble
    from pydicom.uid import JPEGBaseline8Bit, MPEGTransferSyntaxes

    try:
        read_preamble(file, force=False)
        syntax = _read_file_meta_info(file).TransferSyntaxUID
        is_jpeg = syntax == JPEGBaseline8Bit
        if not (is_jpeg or syntax in MPEGTransferSyntaxes):
            raise VideoError(
                f"This DICOM file holds still images ({syntax.name}). Export it as MPEG-2, H.264 "
                "or HEVC video, or as frames of baseline JPEG."
            )
        file.seek(0)
        header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=[*_DICOM_TAGS])
        rate = _frame_rate(header)
        if is_jpeg and not (rate and header.get("NumberOfFrames", 1) > 1):
            raise VideoError("This DICOM file holds still images, and no frames with a rate.")
        file.seek(_PIXEL_DATA_HEADER, io.SEEK_CUR)
        parse_basic_offsets(file)
        fragments = _fragments(file, parse_fragments(file)[1])
        return DicomVideo(_Extents(fragments), rate, "mjpeg" if is_jpeg else None)
    except VideoError:
        raise
    except Exception as error:  # pydicom raises many types for a malformed file
        raise VideoError("This DICOM file is damaged, or holds no video.") from error


def _frame_rate(header: "Dataset") -> float | None:
    if header.get("FrameTime"):
        return 1000 / float(header.FrameTime)
    rate = header.get("CineRate") or header.get("RecommendedDisplayFrameRate")
    return float(rate) if rate else None


class Extent(NamedTuple):
    """Consecutive bytes of a file."""

    file: VideoFile
    start: int
    length: int


def _fragments(file: BinaryIO, items: list[int]) -> list[Extent]:
    """Returns DICOM's pixel fragments. Each item has four bytes of tag, and four of length."""

    def already_open() -> BinaryIO:
        return file

    fragments = []
    for item in items:
        file.seek(item + 4)
        fragments.append(Extent(already_open, item + 8, int.from_bytes(file.read(4), "little")))
    return fragments


class _Extents(io.RawIOBase):
    """Extents as one file. Only the file that is being read is kept open."""

    def __init__(self, extents: list[Extent]) -> None:
        self._extents, self._position = extents, 0
        self._offsets = [0, *accumulate(extent.length for extent in extents)]
        self._current: tuple[VideoFile, BinaryIO] | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._offsets[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._offsets, self._position) - 1
        if not 0 <= index < len(self._extents):
            return 0
        extent, within = self._extents[index], self._position - self._offsets[index]
        opened = self._opened(extent.file)
        opened.seek(extent.start + within)
        data = opened.read(min(len(buffer), extent.length - within))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._close_current()
        super().close()

    def _opened(self, file: VideoFile) -> BinaryIO:
        if not self._current or self._current[0] is not file:
            self._close_current()
            self._current = file, open_bytes(file)
        return self._current[1]

    def _close_current(self) -> None:
        if self._current:
            self._current[1].close()
        self._current = None
