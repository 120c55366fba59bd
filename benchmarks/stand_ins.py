"""Weights and a model of the right shape, for timing only: their outputs mean nothing."""

from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import numpy as np
import timm
import torch
from safetensors.torch import save_file

from models.events.detector import event_targets
from models.features.backbone import ARCHITECTURES, WEIGHTS_FILE
from models.features.recording import Recording
from models.learning.example import Example, Marks
from worker.analysis.learning import recipe_for, train_model
from worker.analysis.model_card import package_model
from worker.analysis.pipeline import LoadedModel, Pipeline
from worker.analysis.training_set import TrainingSet


def write_untrained_weights(backbone: str, folder: Path) -> Path:
    """An architecture takes the same time whatever its weights, and needs no download."""
    timm_name = ARCHITECTURES[backbone].timm_name
    if not (path := folder / timm_name / WEIGHTS_FILE).exists():
        torch.manual_seed(0)
        network = timm.create_model(timm_name)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.reset_parameters()  # some start at zero, which a runtime could skip
                module.momentum = None
        if not ARCHITECTURES[backbone].blocks:
            with torch.no_grad():
                network(torch.randn(4, 3, 128, 128))
        path.parent.mkdir(parents=True)
        save_file(network.state_dict(), path)
    return folder


def stand_in_model(pipeline: Pipeline, sample: Recording) -> LoadedModel:
    """Trained on noisy copies of one short recording, and willing to score any other."""
    random, procedure = np.random.default_rng(0), pipeline.procedure
    events = event_targets([(procedure.events[0], 0, 10)], procedure.events, sample.times)
    examples = []
    for index in range(12):
        noisy = {
            name: replace(
                signal, values=signal.values * random.uniform(0.9, 1.1, signal.values.shape)
            )
            for name, signal in sample.signals.items()
        }
        recording = replace(sample, signals=noisy)
        examples.append(
            Example(
                str(uuid4()), recording, f"S{index % 6}", (Marks("", index / 12),), events=events
            )
        )
    trained = train_model(TrainingSet.of(examples), procedure, recipe_for(procedure))
    assert trained.skill
    trained.skill.check = replace(
        trained.skill.check,
        usual_distance=1e9,
        least_variation=0,
        shortest_seconds=0,
        longest_seconds=1e9,
    )
    card, bundle = package_model(trained, pipeline)
    return LoadedModel(uuid4(), bundle, card)
