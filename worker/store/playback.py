"""Opens a case for playback, and stores what lets it open quickly."""

from dataclasses import dataclass

from app.assessments.schemas import Sequences
from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.core.service import Service
from app.core.storage import seek_index_key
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


@dataclass(frozen=True)
class Survey:
    """What playback needs to know about a case's footage, beside its assessment."""

    details: JobDetails
    new_index: SeekIndex | None = None

    def save(self, service: Service, case: Case) -> None:
        """Stores the index, if it is new. Lock the case, so that no index outlasts its deletion."""
        if self.new_index:
            service.storage.write(_index_key(case), self.new_index.to_json().encode())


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
    if _stored_index(service, case):
        return Survey(JobDetails())
    return Survey(JobDetails(), build_index(footage.sources))


def open_playback(service: Service, hiding: Hiding, stage: Stage, decodes: Decodes) -> Playback:
    """Returns the maker of a case's pictures under one version of what is hidden. Close it."""
    case, coverage = hiding.case, hiding.verdict.coverage
    with service.reading() as session:
        if not (assessment := session.get(Assessment, hiding.verdict.assessment_id)):
            raise VideoError("The case was assessed anew meanwhile. Try again.")
        sequences = Sequences.model_validate_json(assessment.sequences)
    if not (footage := find_footage(service, case, stage, decodes)):
        raise VideoError("The case has keypoints, and no video.")
    censor = censor_for(
        site_method(service, case.procedure).procedure,
        coverage,
        sequences,
        regions=hiding.regions,
        hidden=hiding.hidden,
        released=hiding.released,
        people=footage.people,
    )
    index = _stored_index(service, case)
    return Playback(footage.sources, censor, coverage.duration_seconds, index)


def _index_key(case: Case) -> str:
    return seek_index_key(case.id, footage_identity(case))


def _stored_index(service: Service, case: Case) -> SeekIndex | None:
    stored = service.storage.read(_index_key(case))
    return SeekIndex.from_json(stored.decode()) if stored else None
