"""Trains the classifier of views that ships. It sees rendered pictures and nothing else."""

from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from models.features.backbone import Weights
from models.features.batch import Batch
from models.features.runtime import choose_runtime
from models.progress import Progress, ignore_progress
from models.scene.obscured_scenes import batch_of
from models.scene.view import mean_patch
from models.scene.view_scenes import view_picture

SCENES = 7200
STEPS = 500  # at most; the fit stops once it has converged
SCENES_AT_ONCE = 8
# For each scene. A strong penalty keeps to the broad differences, which real video shares.
WEIGHT_PENALTY = 0.07


@torch.no_grad()
def make_view_classifier(
    path: Path,
    weights: Weights,
    on_progress: Progress = ignore_progress,
    *,
    scenes: int = SCENES,
    steps: int = STEPS,
) -> None:
    """Renders pictures, trains on them on the CPU, and writes the classifier to `path`."""
    runtime = choose_runtime(weights.architecture, "cpu")
    rows, views = [], []
    for start in range(0, scenes, SCENES_AT_ONCE):
        seeds = range(start, start + SCENES_AT_ONCE)
        drawn = [view_picture(seed, weights.architecture.input_size) for seed in seeds]
        frames = batch_of([pixels for pixels, _ in drawn]).frames
        rows.append(mean_patch(Batch(frames, runtime), weights).numpy())
        views += [view for _, view in drawn]
        on_progress(start / scenes)

    scaler = StandardScaler()
    features = scaler.fit_transform(np.concatenate(rows))
    fitted = LogisticRegression(C=1 / (WEIGHT_PENALTY * len(views)), max_iter=steps)
    fitted.fit(features, views)
    weight = fitted.coef_ / scaler.scale_
    arrays = {"weight": weight, "bias": fitted.intercept_ - weight @ scaler.mean_}
    stored = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    path.write_bytes(save(stored, {"backbone": weights.identity}))
