"""Writes a case's assessment, its measures and its shortfall."""

import hashlib
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.assessments.schemas import Findings, MeasureOut
from app.assessments.tables import Assessment, Measure
from app.cases.tables import Case, lock_case
from app.training.tables import ActiveModel
from models.features.recording import Recording
from worker.analysis.assessment import Assessed
from worker.analysis.pipeline import Pipeline


def is_active(session: Session, pipeline: Pipeline[Any]) -> bool:
    """Returns whether the pipeline's model, or its lack of one, is still its procedure's.

    Ask with the case locked. A model that is activated later is then sure to have its rescoring
    job see what this transaction stores, as that job takes the same lock.
    """
    active = select(ActiveModel.model_id).filter_by(procedure=pipeline.procedure.name)
    return session.scalar(active) == (pipeline.model.id if pipeline.model else None)


def save_assessment(
    session: Session,
    pipeline: Pipeline[Any],
    case_id: UUID,
    recording: Recording,
    assessed: Assessed,
) -> None:
    """Replaces the case's assessment by the same model, if it has one, and any outdated one."""
    if not lock_case(session, case_id):
        return  # deleted meanwhile
    if session.scalar(select(Case.procedure).where(Case.id == case_id)) != pipeline.procedure.name:
        return  # moved to another procedure meanwhile
    findings, sequences = assessed
    measured_by = hashlib.sha256(pipeline.measured_by(recording, case_id).encode()).hexdigest()
    cohort = f"{pipeline.procedure.name}-{measured_by[:8]}"
    session.execute(update(Case).where(Case.id == case_id).values(shortfall=recording.shortfall))
    model_id = pipeline.model.id if pipeline.model else None
    masks = recording.signals.get("masks")  # one that stands in is stored under its own identity
    replaced = (Assessment.model_id == model_id) | Assessment.outdated
    session.execute(delete(Assessment).where(Assessment.case_id == case_id, replaced))
    session.add(
        Assessment(
            case_id=case_id,
            model_id=model_id,
            grs=findings.grs.value if findings.grs else None,
            cohort=cohort,
            masks_by=masks.spec.identity if masks else None,
            result=findings.model_dump(mode="json"),
            sequences=sequences.model_dump_json(),
        )
    )
    _rank_measures(session, case_id, cohort, findings.measures)


def restore_measures(session: Session, case_id: UUID, model_id: UUID | None) -> bool:
    """Ranks a locked case by the measures in its assessment by that model. False if it has none."""
    by_model = select(Assessment).filter_by(case_id=case_id, model_id=model_id, outdated=False)
    if assessment := session.scalar(by_model):
        measures = Findings.model_validate(assessment.result).measures
        _rank_measures(session, case_id, assessment.cohort, measures)
    return assessment is not None


def _rank_measures(
    session: Session, case_id: UUID, cohort: str, measures: Mapping[str, MeasureOut]
) -> None:
    session.execute(delete(Measure).where(Measure.case_id == case_id))
    session.add_all(
        Measure(case_id=case_id, name=name, cohort=cohort, value=measure.value)
        for name, measure in measures.items()
    )
