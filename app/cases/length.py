"""How long a case's video is, and whether a time that a person gives lies in it."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.assessments.tables import Measure
from app.core.errors import Refusal

LENGTH_MEASURE = "duration"
ROUNDING_SECONDS = 1.0  # people round a video's length up


def known_length(session: Session, case_id: UUID) -> float | None:
    """Returns the case's seconds of video, or None until it has been analysed."""
    measure = session.get(Measure, (case_id, LENGTH_MEASURE))
    return measure.value if measure else None


def check_in_video(
    what: str, seconds: float, length: float | None, slack: float = ROUNDING_SECONDS
) -> None:
    """Refuses a time more than `slack` past the video's end. `what` begins the message."""
    if length is not None and seconds > length + slack:
        raise Refusal(
            f"{what} at {seconds:g} s, but the video lasts {length:g} s.", code="past_the_end"
        )
