"""Cases whose length is known, with no video to analyse."""

from uuid import UUID

from app.assessments.tables import Measure


def set_length(api, case, seconds):
    """Stores the length as an analysis does."""
    case_id = UUID(case.rsplit("/")[-1])
    with api.service.transaction() as session:
        session.merge(Measure(case_id=case_id, name="duration", cohort="", value=seconds))


def add_measured_case(api, seconds):
    case = f"/v1/cases/{api.upload()['id']}"
    set_length(api, case, seconds)
    return case
