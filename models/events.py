"""Detects a site's events in a recording, with MS-TCNs trained on its labels."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from models.features import Array
from models.folds import assign_folds
from models.nets.batches import draw_batches, excerpt_lengths
from models.nets.layers import Packing
from models.nets.mstcn import MsTcn, segmentation_loss
from models.recipe import Example
from models.recording import Recording, runs

MEMBERS = 3
VISUAL_COMPONENTS = 48
STEPS = 250
MOST_STEPS = 1500
WINDOW = 256
BATCH = 4
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.05
FRAMES_FOR_SCALING = 20_000

Span = tuple[str, float, float]  # event, start and end in seconds


def event_targets(spans: Iterable[Span], classes: Sequence[str], times: Array) -> Array:
    targets = np.zeros((len(times), len(classes)), np.float32)
    for event, start, end in spans:
        targets[slice(*np.searchsorted(times, [start, end])), classes.index(event)] = 1
    return targets


@dataclass
class EventDetector:
    classes: list[str]
    inputs: list[str]
    centre: Array
    projection: Array  # scales every input, and reduces the visual ones to their main components
    network: MsTcn
    unseen_by: dict[str, int]  # for each labelled case, the member that did not learn from it

    def probabilities(self, recording: Recording, case_id: str | None = None) -> Array:
        """Samples x classes. A labelled case is never shown to members that know its labels."""
        values = self._prepare(recording)
        packing = Packing([[values.shape[1]]] * self.network.members)
        with torch.inference_mode():
            chances = self.network(values.expand(packing.members, -1, -1), packing)[-1].sigmoid()
        member = self.unseen_by.get(case_id or "")
        return (chances.mean(0) if member is None else chances[member]).T.numpy()

    def _prepare(self, recording: Recording) -> Tensor:
        # What is outside the body enters as a blank, so its content cannot sway its neighbours.
        rows = (_rows(recording, self.inputs) - self.centre) @ self.projection
        blank_or_seen = recording.on_clock(rows.clip(-5, 5), 0)
        progress = np.linspace(-1.7, 1.7, len(recording.usable))
        values = np.column_stack([blank_or_seen, recording.elsewhere, progress])
        return torch.from_numpy(np.ascontiguousarray(values.T, np.float32))

    def spans(self, chances: Array, rate: float) -> list[tuple[Span, float]]:
        """Each detected event, with its mean probability, in order of time."""
        steady = uniform_filter1d(chances, 3, axis=0)
        found = [
            ((event, start / rate, stop / rate), float(chances[start:stop, index].mean()))
            for index, event in enumerate(self.classes)
            for start, stop in runs(steady[:, index] > 0.5)
        ]
        return sorted(found, key=lambda entry: entry[0][1])


def _rows(recording: Recording, inputs: Sequence[str]) -> Array:
    return np.hstack([recording.rows(name) for name in inputs])


def _fit_projection(recordings: list[Recording], inputs: list[str]) -> tuple[Array, Array]:
    stride = max(1, sum(int(r.usable.sum()) for r in recordings) // FRAMES_FOR_SCALING)
    rows = np.vstack([_rows(recording, inputs)[::stride] for recording in recordings])
    visual = recordings[0].features["visual"].shape[1]
    centre = rows.mean(0)
    scale = np.diag(1 / (rows.std(0) + 1e-3 * np.abs(centre) + 1e-6))
    variances, directions = np.linalg.eigh(np.cov(rows[:, :visual].T))
    main = directions[:, -VISUAL_COMPONENTS:] / np.sqrt(variances[-VISUAL_COMPONENTS:].clip(1e-6))
    components = np.vstack([main, np.zeros((len(centre) - visual, main.shape[1]))])
    return centre, np.hstack([components, scale[:, visual:]]).astype(np.float32)


def train_detector(
    examples: Sequence[Example],
    classes: Sequence[str],
    *,
    kinematics: bool = False,
    seed: int = 0,
    device: torch.device | str = "cpu",
    on_progress: Callable[[float], None] = lambda share: None,
) -> EventDetector:
    """Each member leaves out some surgeons (or cases, where surgeons are too few)."""
    recordings = [example.recording for example in examples]
    inputs = ["visual", "tool", "field"]
    inputs += ["flow"] * ("flow" in recordings[0].features) + ["kinematics"] * kinematics
    groups = [example.surgeon or example.id for example in examples]
    if len(set(groups)) < MEMBERS:
        groups = [example.id for example in examples]
    folds = assign_folds(groups, MEMBERS)
    centre, projection = _fit_projection(recordings, inputs)
    torch.manual_seed(seed)
    network = MsTcn(MEMBERS, projection.shape[1] + 2, len(classes))
    unseen_by = {example.id: fold for example, fold in zip(examples, folds, strict=True)}
    detector = EventDetector(list(classes), inputs, centre, projection, network, unseen_by)

    values = [detector._prepare(recording).to(device) for recording in recordings]
    targets = [torch.as_tensor(example.events, device=device).T for example in examples]
    lengths = [each.shape[1] for each in values]
    random = np.random.default_rng(seed)
    members = [
        draw_batches(
            np.flatnonzero(np.not_equal(folds, m)).tolist(), lengths, BATCH, WINDOW, random
        )
        for m in range(MEMBERS)
    ]
    steps = int(np.clip(10 * sum(lengths) / (BATCH * WINDOW), STEPS, MOST_STEPS))
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for step in range(steps):
        batches = [next(member) for member in members]
        packing = Packing(excerpt_lengths(batches), device)
        seen, wanted = (
            packing.pack([[each[case][:, span] for case, span in batch] for batch in batches])
            for each in (values, targets)
        )
        optimiser.zero_grad()
        segmentation_loss(network(seen, packing), wanted, packing).backward()
        optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    network.cpu().eval()
    return detector
