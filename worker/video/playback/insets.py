"""Finds pictures laid over the endoscope's that the analysis did not see, being between samples."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import cv2
import numpy as np

from models.arrays import Array
from worker.video.playback.boxes import areas_of, merged
from worker.video.playback.censor import Box, Layout
from worker.video.playback.tracking import Miniatures
from worker.video.playback.yuv import Yuv, pixels_of, resized

WIDTH = 320  # pixels, of the picture in which edges are sought
LEAST_STEP = 10  # levels, across an edge
LINES = 5  # the most that are tried in each direction
SHORTEST_SIDE, LARGEST_AREA = 0.1, 0.6  # of the picture
LEAST_OF_EACH_SIDE, LEAST_OF_ALL_SIDES = 0.5, 0.7  # the share of their length that is an edge
FLAT = 3.0  # a standard deviation, in levels
SUDDEN_LEVELS, SUDDEN_FACTOR = 14, 3  # a change, and how many times the changes around it
WHOLLY_NEW = 0.35  # a likeness to the frame before, under which it is a cut and not a patch
QUIET_FRAMES = 3  # before and after a sudden change
SMALLEST_PATCH, LARGE_PATCH = 0.012, 0.08  # of the picture
MARGIN = 0.012  # of the picture


def framed_insets(pictures: Iterable[Yuv], layout: Layout) -> list[Box]:
    """Returns the rectangles with sharp, level and upright sides, which no tissue has."""
    found = (box for picture in pictures for box in _rectangles(picture, layout.picture))
    return _unlisted(found, layout)


def _unlisted(parts: Iterable[Box], layout: Layout) -> list[Box]:
    """Returns parts of the picture as boxes of the frame, less those that the layout lists."""
    boxes = [part.from_within(layout.picture) for part in parts]
    new = [b for b in boxes if all((b & inset).area < 0.9 * b.area for inset in layout.insets)]
    return merged(box.grown(MARGIN, MARGIN) for box in new)


def _rectangles(picture: Yuv, within: Box) -> Iterator[Box]:
    parts = [plane[pixels_of(within, plane)] for plane in picture.planes]
    rows, columns = parts[0].shape
    width = min(WIDTH, columns)
    height = max(1, round(rows * width / columns))
    if min(width, height) < 32:
        return
    planes = [resized(part, (width, height)) for part in parts]
    upright, level = _edges(planes), _edges([cv2.transpose(plane) for plane in planes])
    xs, ys = _lines(upright), _lines(level)
    for left, right in combinations([0, *xs, width], 2):
        for top, bottom in combinations([0, *ys, height], 2):
            box = Box(left / width, top / height, right / width, bottom / height)
            shortest = min(box.right - box.left, box.bottom - box.top)
            if shortest < SHORTEST_SIDE or box.area > LARGEST_AREA:
                continue
            # A side that lies on the picture's own edge needs no evidence.
            sides = [upright[top:bottom, x] for x in (left, right) if 0 < x < width]
            sides += [level[left:right, y] for y in (top, bottom) if 0 < y < height]
            if _is_framed(sides) and _is_inset(box, planes[0][top:bottom, left:right], len(sides)):
                yield box


def _is_framed(sides: Sequence[Array]) -> bool:
    each = all(np.count_nonzero(side) >= LEAST_OF_EACH_SIDE * len(side) for side in sides)
    return each and np.concatenate(sides).mean() >= LEAST_OF_ALL_SIDES


def _is_inset(box: Box, luma: Array, sides: int) -> bool:
    """Tells an inset from a blank panel, and from the endoscope's own picture in a border."""
    reaches_across = box.right - box.left == 1 or box.bottom - box.top == 1
    if reaches_across and (sides > 1 or box.area > 0.52):
        return False
    return bool(luma[2:-2, 2:-2].std() > FLAT)


def _edges(planes: Sequence[Array]) -> Array:
    """Returns where there is an upright step that is no wider than two pixels."""
    luma, blue, red = (cv2.absdiff(plane[:, 2:], plane[:, :-2]) for plane in planes)
    steps = cv2.max(luma, cv2.add(blue, red))
    beside = cv2.add(steps[:, 4:], steps[:, :-4])
    sharp = cv2.subtract(steps[:, 2:-2], beside) >= LEAST_STEP // 2
    return np.pad(sharp & (steps[:, 2:-2] >= LEAST_STEP), ((0, 0), (3, 3)))


def _lines(edges: Array) -> list[int]:
    """Returns the columns with the longest edges in them, from left to right."""
    length = max(2, round(SHORTEST_SIDE * len(edges)))
    densest = cv2.blur(edges.view(np.uint8) * np.uint8(255), (1, length)).max(0)
    counts = np.where(densest > 0.8 * 255, edges.sum(0), 0)
    columns: list[int] = []
    while len(columns) < LINES and counts.any():
        columns.append(column := int(counts.argmax()))
        counts[max(0, column - 1) : column + 2] = 0
    return sorted(columns)


def sudden_patches(miniatures: Miniatures, plays: Sequence[bool], layout: Layout) -> list[Box]:
    """Returns the parts, of any shape, that are replaced between one frame and the next.

    A glint or a jerk of an instrument can do that to a small part. So a small one counts only if it
    is replaced again, as it is when an inset goes.
    """
    changes = [cv2.blur(miniatures.change(frame), (3, 3)) for frame in range(1, len(plays))]
    patches: list[Box] = []
    for step, change in enumerate(changes):
        around = changes[max(0, step - QUIET_FRAMES) : step] + changes[step + 1 :][:QUIET_FRAMES]
        if around and plays[step] and plays[step + 1]:
            usual = np.max(around, 0).astype(int)
            sudden = change > np.maximum(SUDDEN_LEVELS, SUDDEN_FACTOR * usual)
            if sudden.mean() >= SMALLEST_PATCH and miniatures.likeness(step + 1) > WHOLLY_NEW:
                patches += _replaced(miniatures, step + 1, sudden)

    def recurs(box: Box) -> bool:
        return sum((box & other).area > 0.7 * max(box.area, other.area) for other in patches) > 1

    height, width = miniatures.view.shape
    kept = (box for box in patches if box.area > LARGE_PATCH or recurs(box))
    return _unlisted((box.grown(3 / width, 3 / height) for box in kept), layout)


def _replaced(miniatures: Miniatures, frame: int, sudden: Array) -> Iterator[Box]:
    """Yields the compact changed areas whose pattern is new: not just moved, or lit differently."""
    solid = cv2.morphologyEx(sudden.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((7, 7)))
    after = miniatures.images[frame][..., 0]
    before = miniatures.carried(miniatures.images[frame - 1], frame - 1, frame)[..., 0]
    details = np.stack([cv2.Laplacian(luma, cv2.CV_32F, ksize=3) for luma in (before, after)])
    for box, mask in areas_of(joined):
        old, new = details[:, mask]
        is_new = old @ new < 0.35 * np.linalg.norm(old) * np.linalg.norm(new)
        if is_new and mask.mean() >= max(SMALLEST_PATCH, 0.55 * box.area):
            yield box
