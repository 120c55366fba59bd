"""Trains the phase detector on a site's labels, and calibrates it on the cases held out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from models.arrays import Array
from models.events.phases import Calibration, Member, PhaseDetector, Reading, input_rows
from models.events.state_classifier import LabelledRows, StateClassifier
from models.events.workflow import Workflow, nearest_states
from models.learning.example import Example
from models.progress import Progress, ignore_progress
from models.validation.folds import assign_folds

LEAST_FOLDS, MOST_FOLDS = 3, 5
RAREST_OUTSIDE = 0.01  # the camera can be taken out, or left in, during any event
OUTSIDE_PRIOR_SAMPLES = 10
GAINS = (1.0, 2.0, 4.0)
PARTS = 3  # a held-out case is read whole, and again in this many parts
CALIBRATION_SAMPLES = 20_000
SMALLEST_PROBABILITY = 1e-3  # bounds the loss on an event that a member never saw


class _HeldOut(NamedTuple):
    """A case, or a part of one, with the evidence of the member that did not learn from it."""

    member: Member
    picture: Array
    place: Array
    targets: Array


def phase_inputs(kinematics: bool) -> list[str]:
    """Returns the signals that a phase detector cannot do without."""
    return ["visual", "field", "kinematics"] if kinematics else ["visual", "field"]


def train_phase_detector(
    examples: Sequence[Example],
    classes: Sequence[str],
    *,
    kinematics: bool = False,
    instruments: bool = False,
    seed: int = 0,
    on_progress: Progress = ignore_progress,
) -> PhaseDetector:
    """Returns a detector with a member for each fold, and one that learns from every case.

    The folds are by surgeon, or by case where surgeons are too few. It needs three cases. With
    `instruments` it reads that signal too, which only the default backbone gives.
    """
    inputs = phase_inputs(kinematics) + (["instruments"] if instruments else [])
    groups = [example.surgeon or example.id for example in examples]
    if len(set(groups)) < LEAST_FOLDS:
        groups = [example.id for example in examples]
    fold_count = min(MOST_FOLDS, len(set(groups)))
    cases = list(zip(examples, assign_folds(groups, fold_count), strict=True))
    members = []
    for left_out in range(fold_count + 1):
        seen = [(example, fold) for example, fold in cases if fold != left_out]
        members.append(_fit_member(seen, inputs, seed))
        on_progress(len(members) / (fold_count + 2))
    held_out = [
        stretch
        for example, fold in cases
        for stretch in _whole_and_parts(example, members[fold], inputs)
    ]
    calibration = _calibrate(held_out)
    on_progress(1.0)
    unseen_by = {example.id: fold for example, fold in cases}
    return PhaseDetector(list(classes), inputs, members, calibration, unseen_by)


def _fit_member(cases: Sequence[tuple[Example, int]], inputs: list[str], seed: int) -> Member:
    """Returns the member that learns from these cases, each of which comes with its fold."""
    workflow = Workflow.fit([np.asarray(example.events) for example, _ in cases])
    count = len(workflow.states)
    labelled = []
    outside, decoded = np.zeros(count), np.zeros(count)
    for example, fold in cases:
        recording = example.recording
        states = nearest_states(np.asarray(example.events), workflow.states)
        labelled.append(LabelledRows(input_rows(recording, inputs), states[recording.usable], fold))
        outside += np.bincount(states[recording.elsewhere], minlength=count)
        decoded += np.bincount(states[recording.decoded], minlength=count)
    usual = outside.sum() / decoded.sum()
    shares = (outside + OUTSIDE_PRIOR_SAMPLES * usual) / (decoded + OUTSIDE_PRIOR_SAMPLES)
    return Member(
        StateClassifier.fit(labelled, count, seed),
        replace(workflow, opening=np.full(count, 1 / count)),  # a recording may start anywhere
        shares.clip(RAREST_OUTSIDE, 1 - RAREST_OUTSIDE),
    )


def _whole_and_parts(example: Example, member: Member, inputs: list[str]) -> list[_HeldOut]:
    whole = (*member.evidence(example.recording, inputs), np.asarray(example.events))
    parts = zip(*(np.array_split(values, PARTS) for values in whole), strict=True)
    return [_HeldOut(member, *values) for values in (whole, *parts)]


def _calibrate(held_out: Sequence[_HeldOut]) -> Calibration:
    """Returns the calibration with the least cross-entropy on the held-out stretches."""
    fits = [_calibrate_with_gain(held_out, gain) for gain in GAINS]
    _, calibration = min(fits, key=lambda fit: fit[0])
    return calibration


def _calibrate_with_gain(held_out: Sequence[_HeldOut], gain: float) -> tuple[float, Calibration]:
    """Returns the least cross-entropy that this gain allows, and the calibration that has it."""
    stride = max(1, sum(len(each.targets) for each in held_out) // CALIBRATION_SAMPLES)
    readings = [
        Reading(*(view[::stride] for view in each.member.read(each.picture, each.place, gain)))
        for each in held_out
    ]

    def cross_entropy(weights: Array) -> float:
        calibration = Calibration(gain, *weights)
        losses = []  # each stretch counts alike, or one long operation would decide
        for each, reading in zip(held_out, readings, strict=True):
            present = calibration.probabilities(reading, each.member.workflow.states)
            right = np.where(each.targets[::stride], present, 1 - present)
            losses.append(-np.log(right + SMALLEST_PROBABILITY).sum(1).mean())
        return float(np.mean(losses))

    fit = minimize(cross_entropy, [0.5, 0.2], bounds=[(0.1, 1), (0, 1)], tol=1e-4)
    return fit.fun, Calibration(gain, *fit.x.tolist())
