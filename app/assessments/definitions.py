"""The title, unit and plain explanation of each measure, for wherever it is shown."""

from collections.abc import Mapping
from typing import NamedTuple

from app.assessments.schemas import MeasureOut

SECONDS, WIDTHS = "seconds", "widths of the view"


class Definition(NamedTuple):
    title: str
    unit: str
    explanation: str


# In the order in which they are shown.
DEFINITIONS = {
    "duration": Definition("Duration", SECONDS, "The length of the recording."),
    "operating_time": Definition(
        "Operating time",
        SECONDS,
        "The time in which the camera shows the operation. "
        "It is the only time that counts towards the measures of movement and of the field.",
    ),
    "time_out_of_body": Definition(
        "Time outside the body",
        SECONDS,
        "The camera is outside the body, as when its lens is cleaned, or its picture is dark.",
    ),
    "idle_time": Definition(
        "Idle time",
        SECONDS,
        "Pauses of 4 seconds or more, in which instruments are in view and none moves. "
        "They can show where the next step was unclear.",
    ),
    "time_two_instruments_working": Definition(
        "Two instruments working",
        SECONDS,
        "An instrument from the left and one from the right move at once. "
        "One that only holds tissue still does not count.",
    ),
    "time_instruments_out_of_view": Definition(
        "Instruments out of view",
        SECONDS,
        "No instrument is in view, as while one is exchanged, or the camera has lost it.",
    ),
    "instrument_travel": Definition(
        "Instrument travel",
        WIDTHS,
        "How far all the tips move against the tissue, with the camera's movement taken out. "
        "Less, for the same work, is more economical. A closer camera makes it larger.",
    ),
    "instrument_travel_left": Definition(
        "Travel from the left",
        WIDTHS,
        "The travel of instruments that enter from the left of the picture, whoever holds them.",
    ),
    "instrument_travel_right": Definition(
        "Travel from the right",
        WIDTHS,
        "The travel of instruments that enter from the right of the picture, whoever holds them.",
    ),
    "tool_motion": Definition(
        "Tool motion",
        f"{WIDTHS} a second",
        "Instrument travel divided by operating time.",
    ),
    "camera_travel": Definition(
        "Camera travel",
        WIDTHS,
        "How far the view moves over the tissue. Less means a steadier picture.",
    ),
    "time_under_blood": Definition(
        "Time under blood",
        SECONDS,
        "Much blood is in view, whether or not it still flows. A small bleed, or one in shadow, "
        "is missed, and very red tissue can be taken for blood.",
    ),
    "time_under_smoke": Definition(
        "Time under smoke",
        SECONDS,
        "Smoke, or a fogged lens, veils the view. Venting or cleaning sooner shortens it.",
    ),
    "field_clearness": Definition(
        "Field clearness", "0 to 1", "How sharp the view is, and how free of haze and blood."
    ),
}
# Those that add up over time, and so are given for each phase too. Exports have this order.
ADDITIVE = (
    *("operating_time", "idle_time"),
    *("time_two_instruments_working", "time_instruments_out_of_view"),
    *("instrument_travel", "instrument_travel_left", "instrument_travel_right", "camera_travel"),
    *("time_under_blood", "time_under_smoke"),
)
# What `tool_motion` is where tips are not followed, and under a model from 0.1.0.
MASK_CHANGE = Definition(
    "Tool motion",
    "share of the view that changes between samples",
    "How much the instruments' outlines change. A moving camera raises it too.",
)


def explain(measures: Mapping[str, MeasureOut]) -> dict[str, MeasureOut]:
    """Returns the measures in the order for showing, with their titles and explanations."""
    explained = {}
    for name, definition in DEFINITIONS.items():
        if measure := measures.get(name):
            title, _, explanation = MASK_CHANGE if measure.unit == MASK_CHANGE.unit else definition
            explained[name] = measure.model_copy(
                update={"title": title, "explanation": explanation}
            )
    return explained | {name: each for name, each in measures.items() if name not in explained}
