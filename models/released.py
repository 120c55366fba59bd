"""The extractors that the models of Surgiscore 0.1.0 learned from. They are part of its format.

Such a model must give the same scores for ever. So it gets frames as they were recorded, with only
a black border trimmed, and its instruments come from its own segmenter or from the rule of colour.
Nothing that these extractors call may change its numbers, and `tests/released` checks that.
"""

from dataclasses import replace

from models.features.backbone import Weights
from models.features.embedding import visual_extractor
from models.features.extractor import Extractor
from models.features.flow import flow_extractor
from models.instruments.extractors import cue_finder, mask_finder, overlay_extractor, tool_extractor
from models.instruments.segmenter import ToolSegmenter
from models.scene.cues import field_extractor


def released_extractors(
    weights: Weights, segmenter: ToolSegmenter | None, *, rate: float, in_body: bool
) -> dict[str, Extractor]:
    """Returns them by the name of their signal."""
    masks = mask_finder(weights, segmenter, in_body) if segmenter else cue_finder(in_body)
    extractors = [
        visual_extractor(weights, rate),
        tool_extractor(masks, rate, in_body),
        field_extractor(rate),
        flow_extractor(rate),
        overlay_extractor(masks, rate),
    ]
    return {extractor.spec.name: _as_recorded(extractor) for extractor in extractors}


def _as_recorded(extractor: Extractor) -> Extractor:
    return replace(extractor, run=lambda batch: extractor.run(batch.as_recorded))
