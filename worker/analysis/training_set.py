"""Makes examples of rated and labelled cases, and picks those that a model can learn from."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from app.procedures.schemas import Procedure
from app.ratings.schemas import CLEARNESS_RANGE, NewRating
from app.training.requirements import why_not_learnable
from models.events.detector import Span, event_targets
from models.features.recording import Recording
from models.learning.example import Example, Marks
from worker.analysis.pipeline import lacking_signals


def make_example(
    case_id: str,
    recording: Recording,
    procedure: Procedure,
    surgeon: str | None,
    ratings: Sequence[NewRating],
    events: Sequence[Span],
) -> Example:
    """Returns the case with its ratings scaled to 0..1."""
    scale = procedure.scale
    murkiest, clearest = CLEARNESS_RANGE
    marks = tuple(
        Marks(
            rating.rater or "",
            scale.unit(rating.grs),
            {name: scale.unit(value * len(scale.items)) for name, value in rating.items.items()},
        )
        for rating in ratings
        if rating.grs is not None
    )
    clearness = [rating.clearness for rating in ratings if rating.clearness is not None]
    targets = event_targets(events, procedure.events, recording.times)
    return Example(
        case_id,
        recording,
        surgeon,
        marks,
        clearness=(fmean(clearness) - murkiest) / (clearest - murkiest) if clearness else None,
        events=targets if targets.any() else None,
    )


@dataclass(frozen=True)
class TrainingSet:
    """The examples that a model learns from, and notes on those that it cannot."""

    rated: Sequence[Example] = ()  # for the skill model
    labelled: Sequence[Example] = ()  # for the event detector
    notes: tuple[str, ...] = ()  # on what was left out, and why

    @classmethod
    def of(cls, examples: Sequence[Example], needs: Collection[str] = ()) -> "TrainingSet":
        """Picks the examples for a model that needs the given signals."""
        rated, labelled, notes = [], [], []
        for example in examples:
            shortfall = example.recording.shortfall
            if lacking := lacking_signals(example.recording, needs):
                shortfall = f"It has no {lacking}."
            if shortfall:
                notes.append(left_out(example.id, shortfall))
                continue
            if example.events is not None:
                labelled.append(example)
            if not example.marks:
                continue
            if reason := why_not_learnable(example.surgeon, shortfall):
                notes.append(f"The rating of case {example.id} was not used. {reason}")
            else:
                rated.append(example)
        comparable, differences = _comparable(rated)
        return cls(comparable, labelled, (*notes, *differences))


def left_out(case_id: object, reason: object) -> str:
    """Returns the note for a model's card on a case that it could not learn from."""
    return f"Case {case_id} was left out. {reason}"


def _comparable(rated: Sequence[Example]) -> tuple[list[Example], list[str]]:
    """Returns the cases of the commonest kind, as 2D and 3D metrics do not mix, and notes."""
    if not rated:
        return [], []
    ((commonest, _),) = Counter(example.recording.comparable_as for example in rated).most_common(1)
    kept, notes = [], []
    for example in rated:
        if (kind := example.recording.comparable_as) == commonest:
            kept.append(example)
        else:
            notes.append(left_out(example.id, f"It has {kind}, and most have {commonest}."))
    metrics = [example.recording.optional_metrics for example in kept]
    if uneven := frozenset.union(*metrics) - frozenset.intersection(*metrics):
        notes.append(f"Only some cases have {', '.join(sorted(uneven))}, which were not used.")
    return kept, notes
