"""Analyses a case in this process, storing nothing."""

from collections.abc import Sequence
from pathlib import Path

from app.errors import Refusal
from app.procedures import find_procedure
from app.schemas.assessments import Findings
from app.settings import Settings
from surgiscore.terminal import progress_bar
from worker.video.sampler import inspect_videos


def analyze_case(
    settings: Settings, videos: Sequence[Path], procedure: str, report: Path | None
) -> Findings:
    sources = inspect_videos(videos)  # first, so that a bad file is refused before PyTorch loads
    if report and (not report.parent.is_dir() or report.suffix.lower() not in (".html", ".htm")):
        raise Refusal("--report must name an .html file in a folder that exists.")
    from worker.findings import assess
    from worker.pipeline import Pipeline

    regions = []
    if settings.database_url or settings.sqlite_file.exists():
        from app.playback import masked_regions
        from surgiscore.server import open_service
        from worker.stored_models import active_pipeline

        pipeline = active_pipeline(service := open_service(settings), procedure)
        with service.reading() as session:
            regions = masked_regions(session)
    else:
        pipeline = Pipeline(settings, find_procedure(None, procedure))
    with progress_bar("Analysing") as advance:
        tracks = pipeline.extract(sources, lambda share, _: advance(share)).tracks
    findings, sequences = assess(pipeline.recording(tracks), pipeline.procedure, pipeline.model)
    if report:
        from surgiscore.report import write_report

        write_report(report, findings, sequences, pipeline.procedure, sources, regions)
    return findings
