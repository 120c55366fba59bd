"""Draws each member's training batches."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

Excerpt = tuple[int, slice]  # a case, and the steps taken from it


def draw_batches(
    cases: Sequence[int],
    lengths: Mapping[int, int] | Sequence[int],
    size: int,
    window: int,
    random: np.random.Generator,
) -> Iterator[list[Excerpt]]:
    """Yields batches without end, passing over `cases` in a new order each epoch.

    Each case gives a random excerpt, so a step costs the same however long the operations are.
    Windows may overhang either end, or the ends would seldom be seen.
    """
    batch: list[Excerpt] = []
    while True:
        for case in random.permutation(cases).tolist():
            if (spare := lengths[case] - window) > 0:
                start = random.integers(-window // 4, spare + window // 4 + 1).clip(0, spare)
                batch.append((case, slice(start, start + window)))
            else:
                batch.append((case, slice(0, lengths[case])))
            if len(batch) == size:
                yield batch
                batch = []


def excerpt_lengths(batches: Sequence[list[Excerpt]]) -> list[list[int]]:
    return [[steps.stop - steps.start for _, steps in batch] for batch in batches]
