"""Decides which samples show the operation, and which may be played."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_propagation

from models.arrays import Array
from models.features.recording import Recording
from models.features.signal import Signal
from models.scene.colour_rule import looks_elsewhere, shows_operation, without_brief_returns

# Probabilities of being outside. Both are under a half, since showing a person is worse than losing
# a sample.
LIKELY_ABOVE, DOUBTFUL_ABOVE = 0.25, 0.03


class CorrectedStretch(NamedTuple):
    """A person's word on the samples from `start` up to `end`, in seconds."""

    start: float
    end: float
    view: str  # inside, trocar or outside


def endoscopic_recording(
    signals: Mapping[str, Signal],
    in_body: bool,
    corrections: Sequence[CorrectedStretch] = (),
    by_colour: bool = False,
) -> Recording:
    """Puts the signals on the clock of the `field` signal, and says which samples count.

    In a body the `view` signal decides, unless it is lacking or a model from 0.1.0 needs the
    samples chosen `by_colour`. Of two corrections of one sample, the later prevails.
    """
    field = signals["field"]
    aligned = {name: signal.on_clock_of(field) for name, signal in signals.items()}
    decoded = np.logical_and.reduce([signal.decoded for signal in aligned.values()])
    lit = decoded & ~looks_elsewhere(field, in_body=False)
    if not in_body:
        return Recording(aligned, decoded, lit, field.spec.rate, field.seconds, playable=lit)

    view = aligned.get("view")
    playable = lit & ~outside_body(view, field) if view else None
    if view and playable is not None and not by_colour:
        in_trocar = playable & (view.column("trocar") > view.column("inside"))
        usable = playable & ~in_trocar
    else:
        in_trocar = np.zeros_like(decoded)
        usable = shows_operation(field, decoded, in_body)

    said = _corrected_views(corrections, len(decoded), field.spec.rate)
    corrected = decoded & (said != "")
    return Recording(
        aligned,
        decoded,
        np.where(corrected, said == "inside", usable),
        field.spec.rate,
        field.seconds,
        in_trocar=np.where(corrected, said == "trocar", in_trocar),
        # A correction can hide a stretch, but a rater must not be able to show one.
        playable=None if playable is None else playable & (said != "outside"),
    )


def outside_body(view: Signal, field: Signal) -> Array:
    """Returns, for each sample, whether the camera is outside the body.

    An outing starts at a sample that is outside by itself, and spreads over doubtful ones.
    """
    probability, unlike_tissue = view.column("outside"), looks_elsewhere(field, in_body=True)
    doubtful = (probability > LIKELY_ABOVE) | ((probability > DOUBTFUL_ABOVE) & unlike_tissue)
    outside = binary_propagation(outside_by_itself(view, field), mask=doubtful)
    return without_brief_returns(outside, view.spec.rate)


def outside_by_itself(view: Signal, field: Signal) -> Array:
    """Returns, for each frame taken alone, whether it is outside. Colour only settles a doubt."""
    probability, unlike_tissue = view.column("outside"), looks_elsewhere(field, in_body=True)
    return (probability > LIKELY_ABOVE) & ((probability > view.column("inside")) | unlike_tissue)


def _corrected_views(corrections: Sequence[CorrectedStretch], samples: int, rate: float) -> Array:
    """Returns what people have said of each sample, or an empty text."""
    times, said = np.arange(samples) / rate, np.full(samples, "", object)
    for start, end, view in corrections:
        said[(start <= times) & (times < end)] = view
    return said
