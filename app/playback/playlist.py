"""Cuts a case's time into segments, and lists them as an HLS playlist (RFC 8216)."""

from math import ceil

# Short, as a viewer waits for one whole segment after each seek.
SEGMENT_SECONDS = 2
SHORTEST_TAIL = 0.5  # seconds; what is left over at the end joins the last segment up to this


def segment_count(duration: float) -> int:
    return max(1, ceil((duration - SHORTEST_TAIL) / SEGMENT_SECONDS))


def segment_times(number: int, duration: float) -> tuple[float, float]:
    """Returns the start and the end of a segment, in seconds on the assessment's clock."""
    start = number * SEGMENT_SECONDS
    is_last = number == segment_count(duration) - 1
    return start, duration if is_last else start + SEGMENT_SECONDS


def write_playlist(duration: float, version: str) -> str:
    """Returns the playlist of a whole case. Its addresses are relative to its own."""
    lines = [
        "#EXTM3U",
        "#EXT-X-VERSION:3",
        "#EXT-X-PLAYLIST-TYPE:VOD",
        "#EXT-X-INDEPENDENT-SEGMENTS",
        f"#EXT-X-TARGETDURATION:{ceil(SEGMENT_SECONDS + SHORTEST_TAIL)}",
        "#EXT-X-MEDIA-SEQUENCE:0",
    ]
    for number in range(segment_count(duration)):
        start, end = segment_times(number, duration)
        lines += [f"#EXTINF:{end - start:.3f},", f"stream/{version}/{number}.ts"]
    return "\n".join([*lines, "#EXT-X-ENDLIST", ""])
