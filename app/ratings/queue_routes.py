"""The route that tells a rater which cases to rate next."""

from collections import Counter
from itertools import islice
from statistics import pstdev

from fastapi import APIRouter
from sqlalchemy import exists, select

from app.accounts.access import Rater
from app.assessments.tables import Assessment
from app.cases.listing import current_results
from app.cases.scope import visible_cases
from app.cases.tables import Case
from app.core.schemas import Name
from app.http.dependencies import Backend
from app.http.paging import Limit
from app.procedures.catalogue import find_procedure
from app.ratings.labels import IS_RATED, is_surgeon_of_case
from app.ratings.schemas import WantedRating
from app.ratings.tables import Rating
from app.training.readiness import learnable_surgeons, rated_cases
from app.training.requirements import why_not_learnable

router = APIRouter(prefix="/v1/rating-queue", tags=["ratings and event labels"])

CANDIDATES = 500  # only so many of the newest cases are ranked
FEW_RATINGS = 3  # a surgeon with fewer rated cases comes first


@router.get("")
def list_wanted_ratings(
    key: Rater, service: Backend, procedure: Name, limit: Limit = 20
) -> list[WantedRating]:
    """The cases whose ratings would help the model most, of those that this rater has not rated.

    Surgeons with few rated cases come first, in turn; then cases unlike the model's; then those on
    which its paths disagree most; and last, second opinions. A surgeon is never offered
    their own case.
    """
    with service.reading() as session:
        procedure = find_procedure(session, procedure).name
        if key.surgeon:
            return []  # it sees only its own surgeon's cases
        of_procedure = Case.procedure == procedure
        analysed = exists().where(Assessment.case_id == Case.id)
        by_me = exists().where(Rating.case_id == Case.id, Rating.rater == key.name)
        watchable = Case.video_removed_at.is_(None)
        query = (
            visible_cases(key)
            .where(of_procedure, analysed, ~by_me, ~is_surgeon_of_case(key.name), watchable)
            .order_by(Case.id.desc())
        )
        learnable = (
            case
            for case in session.scalars(query)
            if not why_not_learnable(case.surgeon, case.shortfall)
        )
        cases = list(islice(learnable, CANDIDATES))
        results = current_results(session, cases)
        rated = set(session.scalars(select(Case.id).where(of_procedure, IS_RATED)))
        counts = Counter(learnable_surgeons(rated_cases(session, procedure)))

    ranked = []
    for case in cases:
        if case.id not in results:
            continue  # it was deleted, or its set-up changed, a moment ago
        result = results[case.id]
        if case.id in rated:
            rank, reason = (3, 0.0), "A second opinion shows how far raters agree."
        elif counts[case.surgeon] < FEW_RATINGS or not result["model"]:
            rank, reason = (0, counts[case.surgeon]), "This surgeon has few rated cases."
            counts[case.surgeon] += 1
        elif not result["grs"]:
            rank, reason = (1, 0), "The model cannot score this case yet."
        else:
            disagreement = pstdev(path["score"] for path in result["paths"].values())
            rank, reason = (2, -disagreement), "The model's paths disagree on this case."
        wanted = WantedRating(
            case_id=case.id, reference=case.reference, surgeon=case.surgeon, reason=reason
        )
        ranked.append((rank, wanted))
    return [wanted for _, wanted in sorted(ranked, key=lambda entry: entry[0])[:limit]]
