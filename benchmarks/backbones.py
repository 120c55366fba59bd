"""Compares the backbones' speed and accuracy, and each fast precision's GRS with float32's.

python -m benchmarks.backbones DATASETS
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from torch import Tensor
from torch.nn import functional

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from benchmarks.timing import timed
from models.events.detector import event_targets
from models.learning.example import Example, Marks
from models.validation.metrics import event_accuracy
from surgiscore.evaluation.jigsaws import Trial, read_trials
from worker.analysis.case import CaseInput
from worker.analysis.learning import TrainedModel, recipe_for, train_events, train_model
from worker.analysis.methods import method_for
from worker.analysis.training_set import TrainingSet

# A fifth of the usual rate, to be quick. With fewer samples, rounding averages out less.
PROCEDURE = built_in()["jigsaws-knot-tying"].model_copy(update={"sample_rate": 1})


def accumulate_in_float32() -> None:
    """As 16-bit hardware does. A processor without it takes hours over the same rounded values."""

    def widened(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def run(*values: Any, **options: Any) -> Tensor:
            wide = (each.float() if isinstance(each, Tensor) else each for each in values)
            return operation(*wide, **options).to(values[0].dtype)

        return run

    for name in ("linear", "conv2d", "scaled_dot_product_attention"):
        setattr(functional, name, widened(getattr(functional, name)))


def examples_of(trials: list[Trial], backbone: str, precision: str) -> list[Example]:
    settings = Settings(backbone=backbone, precision=precision, device="cpu")
    pipeline = method_for(settings, PROCEDURE).pipeline()

    def example(trial: Trial) -> Example:
        recording = pipeline.recording(CaseInput(trial.videos))
        events = event_targets(trial.gestures, PROCEDURE.events, recording.times)
        marks = (Marks("", PROCEDURE.scale.unit(trial.grs)),)
        return Example(trial.name, recording, trial.surgeon, marks, events=events)

    example(trials[0])
    seconds, examples = timed(list, map(example, trials))
    pace = sum(len(each.events) for each in examples) / seconds
    print(f"{backbone} {precision}: {pace:.0f} samples a second")
    return examples


def scores_of(trained: TrainedModel, examples: list[Example]) -> np.ndarray:
    recordings, events = [e.recording for e in examples], trained.detector.probabilities
    return np.array([trained.skill.score(each, events(each)).value for each in recordings])


def main(
    datasets: Path,
    compare: Annotated[list[str], typer.Option(help="BACKBONE:PRECISION,...")] = [  # noqa: B006
        "resnet18:int8",
        "resnet50:int8",
        "dinov2-small:bfloat16,float16",
    ],
) -> None:
    accumulate_in_float32()
    trials = read_trials(datasets / "jigsaws/Knot_Tying", "left")
    for backbone, precisions in (each.split(":") for each in compare):
        exact = examples_of(trials, backbone, "float32")
        seen, unseen = [e for n, e in enumerate(exact) if n % 3], exact[::3]
        cases = TrainingSet.of(seen)
        detector = train_events(cases, PROCEDURE, recipe_for(PROCEDURE))
        probabilities = np.vstack([detector.probabilities(e.recording) for e in unseen])
        targets = np.vstack([e.events for e in unseen])
        print(f"  gesture accuracy {event_accuracy(probabilities, targets):.3f}")
        quick = {p: examples_of(trials[::3], backbone, p) for p in precisions.split(",") if p}
        equal = replace(recipe_for(PROCEDURE).as_in_the_paper(), epochs=60)
        for name, recipe in (("default", recipe_for(PROCEDURE)), ("four equal paths", equal)):
            trained = train_model(cases, PROCEDURE, recipe, detector=detector)
            for precision, examples in quick.items():
                gaps = np.abs(scores_of(trained, unseen) - scores_of(trained, examples))
                print(f"  {precision}, {name}: GRS off by at most {gaps.max():.2%}", flush=True)


if __name__ == "__main__":
    typer.run(main)
