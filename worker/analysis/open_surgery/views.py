"""Extracts the signals of one view: the poses in each picture, and the features of its clips."""

import hashlib
from dataclasses import replace

import numpy as np
import torch

from app.cases.setup_schemas import ViewSetup
from app.core.settings import Settings
from models.behaviour.clips import CLIPS, ClipEncoder, clip_samples
from models.behaviour.tracking.estimator import VERSION, PoseEstimator
from models.errors import SetupError
from models.features.extractor import Extractor, sampled_spec
from models.features.runtime import Runtime
from models.features.signal import Signal, SignalSpec
from models.progress import Progress
from worker.analysis.case import CaseInput
from worker.analysis.extraction import extract
from worker.analysis.keeping import Checkpoints, Extracted
from worker.video.files import VideoError
from worker.video.picture import viewing_size
from worker.video.sampler import Sampler
from worker.video.source import MAX_SIDE, Source

POSE_HEIGHT = 720  # pixels, of the pictures that the estimator sees


def poses_spec(rate: float) -> SignalSpec:
    """Returns the spec of a view's detections, whose rows are `detections.ROW`."""
    return sampled_spec("poses", VERSION, rate)


def clips_spec(encoder: ClipEncoder, rate: float) -> SignalSpec:
    return sampled_spec("clips", encoder.identity, rate)


def _of_view(spec: SignalSpec, view: ViewSetup) -> SignalSpec:
    """Returns the spec of one view's signal.

    A view's files and offset decide its samples, so they are part of the identity.
    """
    digest = hashlib.sha256(f"{view.files} {view.offset + 0.0}".encode()).hexdigest()[:12]
    return replace(spec, identity=f"{spec.identity}-{digest}")


def view_poses(
    case: CaseInput, view: ViewSetup, rate: float, settings: Settings, on_progress: Progress
) -> Signal:
    """Returns the hands, body and faces that were found in each of the view's samples."""

    def run(video: list[Source], specs: list[SignalSpec], checkpoints: Checkpoints) -> Extracted:
        if view.offset + sum(part.claimed_seconds for part in video) < 0:
            raise SetupError("A view ends before the first one begins. Check its offset.")
        return extract(
            video,
            [Extractor(specs[0], PoseEstimator(viewing_size(video[0], MAX_SIDE)))],
            Runtime(torch.device("cpu"), "float32"),
            on_progress,
            checkpoints,
            max_hours=settings.max_case_hours,
            size=viewing_size(video[0], POSE_HEIGHT),
            start=view.offset,
        )

    return case.signals([_of_view(poses_spec(rate), view)], run, view.files)["poses"]


def view_clips(
    case: CaseInput,
    view: ViewSetup,
    clock: Signal,
    encoder: ClipEncoder,
    runtime: Runtime,
    settings: Settings,
) -> Signal:
    """Returns a row for each of the clips that are spread evenly over the samples of `clock`."""
    rate, samples = clock.spec.rate, len(clock.values)
    frames_of_clips = clip_samples(samples)
    wanted = set(frames_of_clips.ravel().tolist())

    @torch.no_grad()
    def run(video: list[Source], specs: list[SignalSpec], _: Checkpoints) -> Extracted:
        sampler = Sampler(
            video,
            rate,
            encoder.size,
            keep=lambda shown: not wanted.isdisjoint(shown),
            max_hours=settings.max_case_hours,
            start=view.offset,
        )
        if not (pictures := list(sampler.pictures())):
            raise VideoError("No picture of the video could be decoded.")
        # A frame that is missing is the one before it.
        starts = [picture.samples.start for picture in pictures]
        clips = (np.searchsorted(starts, frames_of_clips, "right") - 1).clip(0)
        images = torch.from_numpy(np.stack([picture.image for picture in pictures]))
        vectors = encoder.encode(images, clips, runtime).cpu().numpy()
        return Extracted({"clips": Signal(specs[0], vectors, np.ones(CLIPS, bool), clock.seconds)})

    spec = replace(_of_view(clips_spec(encoder, rate), view), rate=CLIPS * rate / samples)
    return case.signals([spec], run, view.files)["clips"]
