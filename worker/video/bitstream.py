"""Reads the few header bits that say whether a compressed frame can be skipped or started from."""

from collections.abc import Iterator

import av

START_CODE = b"\0\0\1"
H264_SLICES = (1, 5)
H264_PARAMETER_SETS = (7, 8)
HEVC_PARAMETER_SETS = (32, 33, 34)
HEVC_RANDOM_ACCESS = range(16, 22)
HEVC_SEQUENCE_PARAMETERS = 33


class Bitstream:
    """Answers conservatively: what it does not understand is neither skipped nor trusted."""

    def __init__(self, codec: str, extradata: bytes) -> None:
        self._codec = codec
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
            for unit in self._units(packet):
                kind = unit[0] & 0x1F
                if kind in H264_SLICES or kind in H264_PARAMETER_SETS:
                    return kind == 1 and unit[0] & 0x60 == 0
        elif self._codec == "hevc":
            for unit in self._units(packet):
                kind = unit[0] >> 1 & 0x3F
                if kind < 32 or kind in HEVC_PARAMETER_SETS:
                    # "Non-reference" holds within a temporal layer: higher ones may still use it.
                    return kind < 15 and kind % 2 == 0 and (unit[1] & 7) - 1 == self._top_layer
        elif self._codec == "mpeg2video":
            return next((u[2] >> 3 & 7 == 3 for u in self._units(packet) if u[0] == 0), False)
        elif self._codec == "mpeg4":
            return next((u[1] >> 6 == 2 for u in self._units(packet) if u[0] == 0xB6), False)
        return False

    def is_entry_point(self, keyframe: av.Packet) -> bool:
        """Whether decoding may begin here. Containers also flag gradual refreshes as keyframes."""
        if self._codec == "h264":
            for unit in self._units(keyframe):
                if unit[0] & 0x1F in H264_SLICES:
                    # Exp-Golomb: macroblock 0, then slice type 2 or 7 (intra).
                    return unit[0] & 0x1F == 5 or unit[1] >> 4 == 0b1011 or unit[1] == 0b10001000
            return False
        if self._codec == "hevc":
            self._learn_layers(keyframe)
            kinds = (unit[0] >> 1 & 0x3F for unit in self._units(keyframe))
            return next((kind in HEVC_RANDOM_ACCESS for kind in kinds if kind < 32), False)
        return True

    def _learn_layers(self, data: av.Packet | bytes) -> None:
        for unit in self._units(data):
            kind = unit[0] >> 1 & 0x3F
            if kind == HEVC_SEQUENCE_PARAMETERS:
                self._top_layer = unit[2] >> 1 & 7
            if kind < 32:
                return

    def _units(self, packet: av.Packet | bytes) -> Iterator[bytes | memoryview]:
        """The first three bytes of each unit."""
        if self._length_bytes:
            view, at = memoryview(packet), self._length_bytes
            while at + 3 <= len(view):
                yield view[at : at + 3]
                at += int.from_bytes(view[at - self._length_bytes : at]) + self._length_bytes
        else:
            data, at = bytes(packet), 0
            while 3 <= (at := data.find(START_CODE, at) + 3) <= len(data) - 3:
                yield data[at : at + 3]
