"""Analyses a case in this process, storing nothing."""

from collections.abc import Sequence
from pathlib import Path

from app.assessments.schemas import Findings
from app.cases.setup_schemas import Setup
from app.cases.setups import check_files_exist, check_takes_setup
from app.core.errors import Refusal
from app.core.settings import Settings
from app.playback.regions import masked_regions
from app.procedures.catalogue import find_procedure
from surgiscore.commands.server import open_service
from surgiscore.output.terminal import progress_bar
from worker.analysis.case import CaseInput
from worker.analysis.methods import method_for


def analyze_case(
    settings: Settings, files: Sequence[Path], name: str, setup: Setup | None, report: Path | None
) -> Findings:
    """Assesses one case of the procedure `name`, and writes an HTML report if one is asked for.

    It uses the site's procedures and active model, if this machine has a site's database.
    """
    service, regions = None, []
    if settings.database_url or settings.sqlite_file.exists():
        service = open_service(settings)
        with service.reading() as session:
            procedure, regions = find_procedure(session, name), masked_regions(session)
    else:
        procedure = find_procedure(None, name)
    if setup:
        check_takes_setup(procedure)
        check_files_exist(setup, len(files))
    case = CaseInput(files, setup or Setup())
    method = method_for(settings, procedure)
    method.inspect(case)
    if report and (not report.parent.is_dir() or report.suffix.lower() not in (".html", ".htm")):
        raise Refusal("--report must name an .html file in a folder that exists.")

    # These load PyTorch, which takes seconds, so a bad file has been refused first.
    from surgiscore.output.report import write_report
    from worker.analysis.assessment import assess
    from worker.store.models import active_model

    pipeline = method.pipeline(active_model(service, procedure.name) if service else None)
    with progress_bar("Analysing") as advance:
        recording = pipeline.recording(case, advance)
    findings, sequences = assess(pipeline, recording)
    if report:
        write_report(report, findings, sequences, procedure, case, regions)
    return findings
