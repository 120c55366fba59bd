"""Analyses a case in this process, storing nothing."""

from collections.abc import Sequence
from pathlib import Path

from app.procedures import find_procedure
from app.schemas.assessments import Findings, Sequences
from app.settings import Settings
from surgiscore.terminal import progress_bar
from worker.video.sampler import inspect_videos


def analyze_case(
    settings: Settings, videos: Sequence[Path], procedure: str
) -> tuple[Findings, Sequences]:
    sources = inspect_videos(videos)  # first, so that a bad file is refused before PyTorch loads
    from worker.findings import assess
    from worker.pipeline import Pipeline

    if settings.database_url or settings.sqlite_file.exists():
        from surgiscore.server import open_service
        from worker.stored_models import active_pipeline

        pipeline = active_pipeline(open_service(settings), procedure)
    else:
        pipeline = Pipeline(settings, find_procedure(None, procedure))
    with progress_bar("Analysing") as advance:
        tracks = pipeline.extract(sources, lambda share, _: advance(share)).tracks
    return assess(pipeline.recording(tracks), pipeline.procedure, pipeline.model)
