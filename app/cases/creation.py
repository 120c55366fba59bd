"""Creates cases, keeping the database and storage in step. Sending one twice makes only one."""

import hashlib
from collections.abc import Callable, Sequence

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.cases.restoring import restore_video
from app.cases.schemas import AcceptedCase, NewCase
from app.cases.scope import check_rates_difficulty, check_surgeon, visible_cases
from app.cases.setups import check_files_exist, check_takes_setup
from app.cases.tables import Case, CaseFile, lock_case
from app.core.errors import Conflict, Refusal
from app.core.removals import ABANDONED_SECONDS, cancel_removal, schedule_removal
from app.core.service import Service
from app.core.storage import case_folder, video_key
from app.core.tables import new_id
from app.jobs.kinds import AnalysisOptions
from app.jobs.queue import add_job
from app.procedures.catalogue import find_procedure
from app.uploads.intake import StagedFile
from app.uploads.sniffing import check_could_be_video

# What a message calls the details whose fields' names are not words.
_IN_WORDS = {"performed_on": "date", "setup": "set-up"}


def checked_details(service: Service, key: ApiKey, details: NewCase) -> NewCase:
    """Returns a new case's details, checked against the key and the procedure, and completed.

    Call it before the video is read, so that a mistake is refused quickly.
    """
    check_surgeon(key, details.surgeon or key.surgeon)
    if details.difficulty is not None:
        check_rates_difficulty(key)
    with service.transaction() as session:
        procedure = find_procedure(session, details.procedure)
    if details.setup:
        check_takes_setup(procedure)
    return details.model_copy(
        update={"procedure": procedure.name, "surgeon": details.surgeon or key.surgeon}
    )


def content_digest(procedure: str, checksums: Sequence[str]) -> str:
    """Returns what identifies a case: its procedure, and its files' SHA-256 in order."""
    return hashlib.sha256(" ".join([procedure, *checksums]).encode()).hexdigest()


def create_case(
    service: Service,
    key: ApiKey,
    details: NewCase,
    files: Sequence[StagedFile],
    idempotency_key: str | None = None,
    alongside: Callable[[Session, Case], None] = lambda session, case: None,
) -> AcceptedCase:
    """Stores the files, creates the case and queues its analysis, or returns its earlier copy.

    The files are stored before the case exists. The case, its job and whatever `alongside` writes
    commit together. An earlier copy whose video retention has removed gets it back.
    """
    if details.setup:
        check_files_exist(details.setup, len(files))
    if idempotency_key and key.surgeon:  # surgeons whose keys share a name must not collide
        idempotency_key = f"{idempotency_key}\n{key.surgeon}"
    case = Case(
        id=new_id(),
        job_id=new_id(),
        uploaded_by=key.name,
        content_digest=content_digest(details.procedure, [file.sha256 for file in files]),
        idempotency_key=idempotency_key,
        **details.model_dump(),
    )

    def as_duplicate() -> AcceptedCase | None:
        with service.transaction() as session:
            if not (earlier := _sent_before(session, key, case)):
                return None
        if restored := earlier.video_removed_at is not None:
            restore_video(service, earlier.id, files)
        with service.transaction() as session:
            if not lock_case(session, earlier.id):
                return None  # deleted a moment ago, so the video is new again
            earlier = session.get_one(Case, earlier.id)
            alongside(session, earlier)
        return AcceptedCase(id=earlier.id, job_id=earlier.job_id, duplicate=True, restored=restored)

    if duplicate := as_duplicate():
        return duplicate
    with service.reading() as session:
        procedure = find_procedure(session, details.procedure)
    check_could_be_video(files, procedure)
    with service.transaction() as session:
        schedule_removal(session, case_folder(case.id), ABANDONED_SECONDS)
    for position, file in enumerate(files):
        file.store(service, video_key(case.id, position))
        case.files.append(CaseFile(position=position, size=file.size, sha256=file.sha256))
    try:
        with service.transaction() as session:
            session.add(case)
            session.flush()
            add_job(session, AnalysisOptions(), case.procedure, case.id, job_id=case.job_id)
            cancel_removal(session, case_folder(case.id))
            alongside(session, case)
    except IntegrityError:  # the same upload, sent twice at once
        service.storage.delete_folder(case_folder(case.id))
        if duplicate := as_duplicate():
            return duplicate
        raise
    return AcceptedCase(id=case.id, job_id=case.job_id)


def _sent_before(session: Session, key: ApiKey, case: Case) -> Case | None:
    """Returns the earlier case with the same content, if any. Raises if the two conflict."""
    same_content = Case.content_digest == case.content_digest
    same_request = (Case.uploaded_by == key.name) & (Case.idempotency_key == case.idempotency_key)
    if case.idempotency_key and session.scalar(select(Case.id).where(same_request, ~same_content)):
        raise Refusal("This Idempotency-Key was used before, with another video or procedure.")
    if not (earlier := session.scalar(select(Case).where(same_content))):
        return None
    if not session.scalar(visible_cases(key).where(Case.id == earlier.id)):
        raise Conflict("This video is already a case, which this key cannot see.")
    for name in NewCase.model_fields:
        if getattr(case, name) not in (None, getattr(earlier, name)):
            raise Conflict(
                f"This video is already case {earlier.id}, with another "
                f"{_IN_WORDS.get(name, name)}. Correct that case instead.",
                code="sent_with_other_details",
            )
    return earlier
