"""Routes that rate a case."""

from uuid import UUID

from fastapi import APIRouter
from sqlalchemy import select

from app.accounts.access import Rater, Viewer
from app.cases.scope import check_rater, get_case
from app.cases.tables import Case
from app.core.errors import NotFound
from app.core.schemas import Page
from app.http.dependencies import Backend
from app.http.paging import Paging
from app.procedures.catalogue import find_procedure
from app.ratings.labels import IS_SELF_RATING, check_may_rate, checked_rating, save_rating
from app.ratings.schemas import ListedRating, NewRating, RatingOut
from app.ratings.tables import Rating

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["ratings and event labels"])


@router.post("/ratings", status_code=201)
def rate_case(case_id: UUID, rating: NewRating, key: Rater, service: Backend) -> RatingOut:
    """Add a rating, or replace the same rater's earlier one. A case may have several raters."""
    check_rater(key, rating.rater)
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        check_may_rate(key)
        checked = checked_rating(rating, find_procedure(session, case.procedure).scale)
        return RatingOut.model_validate(save_rating(session, case.id, checked, key.name))


@router.get("/ratings")
def list_ratings(
    case_id: UUID, key: Viewer, service: Backend, paging: Paging
) -> Page[ListedRating]:
    """The case's ratings, newest first."""
    with service.reading() as session:
        of_case = Rating.case_id == get_case(session, key, case_id).id
        own = set(session.scalars(select(Rating.id).join(Case).where(of_case, IS_SELF_RATING)))

        def listed(row: Rating) -> ListedRating:
            return ListedRating(**dict(RatingOut.model_validate(row)), self_rating=row.id in own)

        return paging.of(session, select(Rating).where(of_case), listed)


@router.delete("/ratings/{rating_id}", status_code=204)
def delete_rating(case_id: UUID, rating_id: UUID, key: Rater, service: Backend) -> None:
    """Withdraw a rating. Models already trained on it are unchanged."""
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        rating = session.get(Rating, rating_id)
        if not rating or rating.case_id != case.id:
            raise NotFound("The case has no such rating.")
        check_rater(key, rating.rater)
        session.delete(rating)
