"""Opens a case for playback, and stores what lets it open quickly."""

from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import object_session

from app.assessments.current import CURRENT_FIRST
from app.assessments.schemas import Sequences
from app.assessments.tables import Assessment
from app.cases.tables import Case, lock_case
from app.core.service import Service
from app.core.storage import seek_index_key
from app.jobs.queue import reanalyse
from app.jobs.tables import JobDetails
from app.playback.hiding import Hiding, footage_identity
from models.progress import Stage
from worker.analysis.case import Decodes, NotExtracted
from worker.analysis.censoring import censor_for
from worker.analysis.method import Footage
from worker.store.cases import stored_case
from worker.store.procedures import site_method
from worker.video.files import VideoError
from worker.video.playback.seeking import SeekIndex, build_index
from worker.video.playback.segments import Playback
from worker.video.revision import REVISION, were_misread

ANALYSING_AGAIN = "This video is being analysed again, and plays once that has finished."


@dataclass(frozen=True)
class Survey:
    """What playback needs to know about a case's footage, beside its assessment."""

    details: JobDetails
    new_index: SeekIndex | None = None
    was_misread: bool = False

    def save(self, service: Service, case: Case) -> None:
        """Stores the index, if it is new. Lock the case, so that no index outlasts its deletion."""
        if not self.new_index:
            return
        service.storage.write(_index_key(case, self.was_misread), self.new_index.to_json().encode())
        if self.was_misread and (session := object_session(case)):
            # Earlier assessments place insets in the misread picture. A rollback would revive one.
            own = select(Assessment.id).join(Case).where(Case.id == case.id)
            outdated = session.scalars(own.order_by(*CURRENT_FIRST).offset(1)).all()
            session.execute(delete(Assessment).where(Assessment.id.in_(outdated)))


def find_footage(service: Service, case: Case, stage: Stage, decodes: Decodes) -> Footage | None:
    """Returns what playback is made from, or None if the case has no video."""
    method = site_method(service, case.procedure)
    return method.footage(stored_case(service, case.id, decodes), stage)


def survey_footage(service: Service, case: Case, stage: Stage, decodes: Decodes) -> Survey:
    """Indexes a case's video once, which for some formats means reading all of it."""
    try:
        if not (footage := find_footage(service, case, stage, decodes)):
            return Survey(JobDetails(no_video=True))
    except NotExtracted:
        return Survey(JobDetails(faces_unknown=True))
    was_misread = were_misread(footage.sources)
    if _stored_index(service, case, was_misread):
        return Survey(JobDetails())
    return Survey(JobDetails(), build_index(footage.sources), was_misread)


def open_playback(service: Service, hiding: Hiding, stage: Stage, decodes: Decodes) -> Playback:
    """Returns the maker of a case's pictures under one version of what is hidden. Close it."""
    case, coverage = hiding.case, hiding.verdict.coverage
    with service.reading() as session:
        if not (assessment := session.get(Assessment, hiding.verdict.assessment_id)):
            raise VideoError("The case was assessed anew meanwhile. Try again.")
        sequences = Sequences.model_validate_json(assessment.sequences)
    try:
        if not (footage := find_footage(service, case, stage, decodes)):
            raise VideoError("The case has keypoints, and no video.")
    except NotExtracted:
        raise _analyse_again(service, case) from None  # its faces were found in a misread picture
    was_misread = were_misread(footage.sources)
    index = _stored_index(service, case, was_misread)
    if was_misread and not index:  # so no analysis has finished since it is read rightly
        raise _analyse_again(service, case)
    censor = censor_for(
        site_method(service, case.procedure).procedure,
        coverage,
        sequences,
        regions=hiding.regions,
        hidden=hiding.hidden,
        released=hiding.released,
        people=footage.people,
    )
    return Playback(footage.sources, censor, coverage.duration_seconds, index)


def _analyse_again(service: Service, case: Case) -> VideoError:
    """Queues an analysis of a misread case, and returns what to tell its viewer meanwhile."""
    with service.transaction() as session:
        if lock_case(session, case.id):
            reanalyse(session, session.get_one(Case, case.id))
    return VideoError(ANALYSING_AGAIN)


def _index_key(case: Case, was_misread: bool) -> str:
    footage = footage_identity(case)
    return seek_index_key(case.id, f"{footage}-{REVISION}" if was_misread else footage)


def _stored_index(service: Service, case: Case, was_misread: bool) -> SeekIndex | None:
    stored = service.storage.read(_index_key(case, was_misread))
    return SeekIndex.from_json(stored.decode()) if stored else None
