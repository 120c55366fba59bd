"""The moments that win or lose a case most points, each with its reason in a surgeon's words."""

import numpy as np
from scipy.ndimage import binary_erosion

from app.assessments.schemas import Findings, Moment, Moments
from app.procedures.schemas import Procedure
from models.features.recording import Recording
from models.skill.model import SkillResult
from models.skill.moments import Excerpt, released_moments, standout_moments

# By statistic or else by path: why a moment wins points, and why it loses them.
REASONS = {
    "clearness": ("A clear view of the field", "A poor view of the field"),
    "instrument_travel": ("Little wasted movement", "Much instrument movement"),
    "camera_travel": ("A steady camera", "Much camera movement"),
    "idle_time": ("Work without pauses", "A pause in the work"),
    "time_instruments_out_of_view": ("Instruments kept in view", "Instruments out of view"),
    "time_two_instruments_working": ("Both hands at work", "One hand left idle"),
    "short_path": ("A short path", "A long path"),
    "few_movements": ("Few separate movements", "Many stops and starts"),
    "moving_or_still": ("Decisive movement", "Hesitant movement"),
    "pace": ("Brisk movement", "Slow movement"),
    "reach": ("Good use of the space", "Cramped movement"),
    "directness": ("Direct movement", "Roundabout movement"),
    "hands_in_step": ("The hands work together", "The hands work in turns"),
    "hands_together": ("The hands work together", "The hands work in turns"),
    "visual": ("It looks like better-rated operations", "It looks like worse-rated operations"),
    "tool": (
        "Instruments used as in better-rated operations",
        "Instruments used as in worse-rated operations",
    ),
    "event": (
        "The steps go as in better-rated operations",
        "The steps go as in worse-rated operations",
    ),
}
OBSCURED_BY = {"blood": "Blood in the field", "smoke": "Smoke or fog hides the field"}


def add_moments(
    result: SkillResult,
    recording: Recording,
    procedure: Procedure,
    findings: Findings,
    as_released: bool,
) -> None:
    """Adds the moments. `as_released`, they need neither stand out nor be watchable."""
    times = recording.times[recording.usable].tolist()
    playable = recording.usable if recording.playable is None else recording.playable
    # Playback also hides the frames that lead to a hidden sample.
    watchable = np.asarray(binary_erosion(playable, border_value=1))[recording.usable]
    found = released_moments(result) if as_released else standout_moments(result, watchable)
    strongest, weakest = (
        [
            Moment(
                start=times[moment.steps[0]],
                end=min(times[moment.steps[-1]] + 1 / recording.rate, recording.seconds),
                time=times[moment.peak],
                path=moment.path,
                event=_event_at(times[moment.peak], findings),
                effect=moment.effect * procedure.scale.span,
                reason=_reason(moment, times[moment.peak], findings),
            )
            for moment in moments
        ]
        for moments in found
    )
    findings.moments = Moments(strongest=strongest, weakest=weakest)


def _reason(moment: Excerpt, time: float, findings: Findings) -> str | None:
    if moment.path == "proxy" and moment.effect < 0:
        for episode in findings.episodes:
            if episode.start <= time < episode.end:
                return OBSCURED_BY[episode.kind]
    statistic, _, side = (moment.statistic or "").rpartition("_")
    if side not in ("left", "right"):
        statistic, side = moment.statistic or "", ""
    if not (reasons := REASONS.get(statistic) or REASONS.get(moment.path)):
        return None
    won, lost = reasons
    reason = won if moment.effect > 0 else lost
    return f"{reason}, on the {side}" if side else reason


def _event_at(time: float, findings: Findings) -> str | None:
    """Returns the briefest event that is sure then, as a bleed says more than its phase."""
    if any(stretch.start <= time < stretch.end for stretch in findings.unsure):
        return None
    ongoing = [event for event in findings.events if event.start <= time < event.end]
    return min(ongoing, key=lambda event: event.end - event.start).event if ongoing else None
