"""The list of extractors for endoscopic video.

To add one, write it in the folder of its subject and list it here. Trained models are not affected:
each declares the signals that it needs, and ignores the rest.
"""

from collections.abc import Collection

from models.features.backbone import Weights
from models.features.embedding import visual_extractor
from models.features.extractor import Extractor
from models.features.flow import flow_extractor
from models.features.layout.signals import layout_extractor, of_picture
from models.instruments.appearance import appearance_extractor
from models.instruments.extractors import mask_finder, overlay_extractor, tool_extractor
from models.instruments.segmenter import ToolSegmenter
from models.instruments.shipped import shipped_detector
from models.instruments.tips import tips_extractor
from models.released import released_extractors
from models.scene.cues import field_extractor
from models.scene.obscuration import can_measure_obscuration, obscuration_extractor
from models.scene.view import view_extractor


def build_extractors(
    weights: Weights,
    segmenter: ToolSegmenter | None = None,
    *,
    rate: float,
    in_body: bool,
    with_flow: bool,
    pinned: Collection[str] = (),
    view_weights: Weights | None = None,
) -> list[Extractor]:
    """Returns the newest extractors, but a released one wherever its identity is `pinned`.

    Inside a body, the newest see only the endoscope's picture. A bench has no other picture.
    The `view` signal needs `SHIPPED_BACKBONE` as `view_weights`, whatever the other signals use.
    """
    newest = _newest(weights, segmenter, rate, in_body, with_flow)
    if view_weights:
        newest.append(view_extractor(view_weights, rate))
    if in_body:
        newest = [*map(of_picture, newest), layout_extractor(rate)]
    released = released_extractors(weights, segmenter, rate=rate, in_body=in_body)
    kept = {name: each for name, each in released.items() if each.spec.identity in pinned}
    if "tool" in kept:
        kept["masks"] = released["masks"]  # people see the masks that the model does
    return [kept.get(extractor.spec.name, extractor) for extractor in newest]


def _newest(
    weights: Weights, segmenter: ToolSegmenter | None, rate: float, in_body: bool, with_flow: bool
) -> list[Extractor]:
    masks = mask_finder(weights, segmenter, in_body)
    extractors = [
        visual_extractor(weights, rate),
        tool_extractor(masks, rate, in_body),
        field_extractor(rate),
    ]
    if with_flow:
        extractors.append(flow_extractor(rate))
    if in_body:
        extractors.append(overlay_extractor(masks, rate))
    if detector := shipped_detector(weights, in_body, segmenter):
        extractors.append(tips_extractor(detector, rate))
        extractors.append(appearance_extractor(detector, rate))
    if in_body and can_measure_obscuration(weights):
        extractors.append(obscuration_extractor(weights, rate))
    return extractors
