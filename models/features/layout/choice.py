"""Chooses among the panes that might each be the endoscope's."""

import math
from collections.abc import Callable, Sequence

from models.arrays import Array
from models.features.layout.cleaning import cleaned_image
from models.features.layout.geometry import Layout
from models.features.layout.panes import Candidate, Pane

# Gives the probability that a frame, of RGB bytes, was taken inside a body.
Judge = Callable[[Array], float]
DOUBT = 0.02  # what a pane's score still counts for when the judge is sure that it is outside
SAME_PANE = 8  # pixels


class PaneChoice:
    """A judge costs as much as a sample does, so it is asked once about panes that are alike."""

    def __init__(self, judge: Judge | None) -> None:
        self._judge = judge
        self._verdicts: dict[tuple[int, ...], float] = {}

    def among(self, candidates: Sequence[Candidate], images: Sequence[Array]) -> Pane:
        """`candidates` come best first, and `images` are the frames that they were found in."""
        if not self._judge or len(candidates) == 1:
            return candidates[0].pane
        scores = []
        for pane, score, likeness in candidates:
            # Likeness changes if the recorder makes two pictures change places.
            key = (*(side // SAME_PANE for side in pane.box), round(math.log2(likeness)))
            if key not in self._verdicts:
                alone = cleaned_image(images[len(images) // 2], Layout(*pane))
                self._verdicts[key] = self._judge(alone)
            scores.append(score * (DOUBT + self._verdicts[key]))
        return candidates[scores.index(max(scores))].pane
