"""Creates and deletes cases, keeping the database and storage in step."""

from collections.abc import Sequence

from app.intake import StagedFile
from app.queue import add_job
from app.removals import ABANDONED_SECONDS, cancel_removal, schedule_removal
from app.schemas.cases import NewCase
from app.service import Service
from app.storage import case_folder, video_key
from app.tables import ApiKey, Case, CaseFile, new_id


def create_case(
    service: Service, key: ApiKey, details: NewCase, files: Sequence[StagedFile]
) -> Case:
    """The files are on disk before the case exists, and the case and its job exist together."""
    case = Case(id=new_id(), job_id=new_id(), uploaded_by=key.id, **details.model_dump())
    with service.transaction() as session:
        schedule_removal(session, case_folder(case.id), ABANDONED_SECONDS)
    for position, file in enumerate(files):
        service.storage.put(video_key(case.id, position), file.path)
        case.files.append(CaseFile(position=position, size=file.size, sha256=file.sha256))
    with service.transaction() as session:
        session.add(case)
        session.flush()
        add_job(session, "analysis", case.procedure, case.id, job_id=case.job_id)
        cancel_removal(session, case_folder(case.id))
    return case
