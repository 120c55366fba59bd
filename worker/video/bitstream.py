"""Reads the few header bits that say whether a compressed frame can be skipped or started from.

An H.264 or HEVC packet is a series of NAL units, here called units. Each follows its length (in
MP4 and Matroska) or a start code (in transport streams, and for NVDEC).
"""

from collections.abc import Iterator

import av
import numpy as np

START_CODE = b"\0\0\1"
H264_SLICES = (1, 5)
H264_PARAMETER_SETS = (7, 8)
HEVC_PARAMETER_SETS = (32, 33, 34)
HEVC_RANDOM_ACCESS = range(16, 22)
HEVC_SEQUENCE_PARAMETERS = 33
# Encoders never write three zero bytes in a row inside a unit. A failed disk or copy leaves many.
ZEROED_DATA = bytes(16)


class Bitstream:
    """One stream's packets. A packet that it does not understand is never called disposable."""

    def __init__(self, codec: str, extradata: bytes) -> None:
        self._codec = codec
        self._extradata = extradata
        self._length_bytes = 0  # of each unit's length prefix; 0 means start codes
        self._top_layer = 7  # HEVC's highest temporal layer, once known
        if codec == "h264" and len(extradata) > 4 and extradata[0] == 1:
            self._length_bytes = (extradata[4] & 3) + 1
        elif codec == "hevc" and len(extradata) > 22 and extradata[0] == 1:
            self._length_bytes = (extradata[21] & 3) + 1
            self._top_layer = (extradata[21] >> 3 & 7) - 1
        elif codec == "hevc":
            self._learn_layers(extradata)

    def is_disposable(self, packet: av.Packet) -> bool:
        """Whether no other frame refers to this one."""
        if self._codec == "h264":
            for unit in self._headers(packet):
                kind = unit[0] & 0x1F
                if kind in H264_SLICES or kind in H264_PARAMETER_SETS:
                    return kind == 1 and unit[0] & 0x60 == 0  # nal_ref_idc is 0
        elif self._codec == "hevc":
            for unit in self._headers(packet):
                kind = unit[0] >> 1 & 0x3F
                if kind < 32 or kind in HEVC_PARAMETER_SETS:
                    # "Non-reference" holds within a temporal layer: higher ones may still use it.
                    return kind < 15 and kind % 2 == 0 and (unit[1] & 7) - 1 == self._top_layer
        elif self._codec == "mpeg2video":  # a picture header whose coding type is B
            return next((u[2] >> 3 & 7 == 3 for u in self._headers(packet) if u[0] == 0), False)
        elif self._codec == "mpeg4":  # a video object plane whose coding type is B
            return next((u[1] >> 6 == 2 for u in self._headers(packet) if u[0] == 0xB6), False)
        return False

    def is_entry_point(self, keyframe: av.Packet) -> bool:
        """Whether decoding may begin here. Containers also flag gradual refreshes as keyframes."""
        if self._codec == "h264":
            for unit in self._headers(keyframe):
                if unit[0] & 0x1F in H264_SLICES:
                    # Exp-Golomb: macroblock 0, then slice type 2 or 7 (intra).
                    return unit[0] & 0x1F == 5 or unit[1] >> 4 == 0b1011 or unit[1] == 0b10001000
            return False
        if self._codec == "hevc":
            self._learn_layers(keyframe)
            kinds = (unit[0] >> 1 & 0x3F for unit in self._headers(keyframe))
            return next((kind in HEVC_RANDOM_ACCESS for kind in kinds if kind < 32), False)
        return True

    def restarts_order(self, keyframe: av.Packet) -> bool:
        """Whether this is an H.264 IDR picture, from which display order is counted anew."""
        return self._codec == "h264" and any(u[0] & 0x1F == 5 for u in self._headers(keyframe))

    def has_zeroed_data(self, packet: av.Packet) -> bool:
        """Whether part of an H.264 or HEVC picture's data has been overwritten with zeros.

        Decoders often take the zeros for valid data, and return a wrong picture with no error.
        Zeros that end a unit are not counted, as some recorders pad with them.
        """
        if self._codec not in ("h264", "hevc"):
            return False
        # The quick test for nearly every packet: so long a run covers a whole 8-byte word.
        if np.frombuffer(memoryview(packet), np.uint64, packet.size // 8).all():
            return False
        if self._length_bytes:
            units = [bytes(unit) for unit in self._prefixed_units(packet)]
        else:
            units = bytes(packet).split(START_CODE)[1:]
        return any(ZEROED_DATA in unit.rstrip(b"\0") and self._is_slice(unit) for unit in units)

    def _is_slice(self, unit: bytes) -> bool:
        if self._codec == "h264":
            return unit[0] & 0x1F in H264_SLICES
        return unit[0] >> 1 & 0x3F < 32

    def parameter_sets(self) -> bytes:
        """Returns the parameter sets from the file's header, each after a start code."""
        data = self._extradata
        if not self._length_bytes:
            return data
        units: list[bytes] = []

        def read_units(at: int, count: int) -> int:
            for _ in range(count):
                end = at + 2 + int.from_bytes(data[at : at + 2])
                units.extend((START_CODE, data[at + 2 : end]))
                at = end
            return at

        if self._codec == "h264":  # avcC: the sequence sets, then the picture sets
            at = read_units(6, data[5] & 0x1F)
            read_units(at + 1, data[at])
        else:  # hvcC: arrays, each of one kind
            at = 23
            for _ in range(data[22]):
                at = read_units(at + 3, int.from_bytes(data[at + 1 : at + 3]))
        return b"".join(units)

    def with_start_codes(self, packet: av.Packet) -> bytes:
        """Returns the packet's units, each after a start code. Raises `ValueError` if malformed.

        FFmpeg's filter for this would consume the packet, which two runs may share.
        """
        if not self._length_bytes:
            return bytes(packet)
        units = list(self._prefixed_units(packet))
        if sum(map(len, units)) + self._length_bytes * len(units) != packet.size:
            raise ValueError("the lengths inside a packet do not add up")
        return START_CODE.join([b"", *units])

    def _learn_layers(self, data: av.Packet | bytes) -> None:
        """Reads HEVC's highest temporal layer, if the data holds a sequence parameter set."""
        for unit in self._headers(data):
            kind = unit[0] >> 1 & 0x3F
            if kind == HEVC_SEQUENCE_PARAMETERS:
                self._top_layer = unit[2] >> 1 & 7
            if kind < 32:
                return

    def _prefixed_units(self, packet: av.Packet | bytes) -> Iterator[memoryview]:
        view, at = memoryview(packet), self._length_bytes
        while unit := view[at : at + int.from_bytes(view[at - self._length_bytes : at])]:
            yield unit
            at += len(unit) + self._length_bytes

    def _headers(self, packet: av.Packet | bytes) -> Iterator[bytes | memoryview]:
        """Yields the start of each unit: three bytes or more. Shorter units are skipped."""
        if self._length_bytes:
            yield from (unit for unit in self._prefixed_units(packet) if len(unit) >= 3)
        else:
            data, at = bytes(packet), 0
            while 3 <= (at := data.find(START_CODE, at) + 3) <= len(data) - 3:
                yield data[at : at + 3]
