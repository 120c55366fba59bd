"""Turns masks into the boxes that cover them."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from models.arrays import Array
from worker.video.playback.censor import Box


def areas_of(mask: Array) -> Iterator[tuple[Box, Array]]:
    """Yields the box and the pixels of each connected area of a mask."""
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    rows, columns = mask.shape
    for label in range(1, count):
        left, top, width, height = statistics[label, :4].tolist()
        box = Box(left / columns, top / rows, (left + width) / columns, (top + height) / rows)
        yield box, labels == label


def merged(boxes: Iterable[Box]) -> list[Box]:
    """Joins the boxes that one box holds with little to spare. Nothing is uncovered by it."""
    kept: list[Box] = []
    for box in sorted(set(boxes), key=lambda box: (-box.area, box)):
        for number, other in enumerate(kept):
            both = Box(*map(min, box[:2], other[:2]), *map(max, box[2:], other[2:]))
            if both.area <= 1.1 * (box.area + other.area - (box & other).area):
                kept[number] = both
                break
        else:
            kept.append(box)
    return kept
