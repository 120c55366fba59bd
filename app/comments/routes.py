"""Routes that add, list, edit and delete comments."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.access import Viewer
from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.cases.length import check_in_video, known_length
from app.cases.scope import get_case
from app.comments.schemas import CommentChange, CommentOut, NewComment
from app.comments.tables import Comment
from app.core.errors import NotFound, Refusal
from app.core.schemas import Name, Page
from app.core.tables import now
from app.http.dependencies import Backend
from app.http.paging import Paging

router = APIRouter(prefix="/v1/cases/{case_id}/comments", tags=["comments"])


@router.post("", status_code=201)
def add_comment(
    case_id: UUID,
    comment: NewComment,
    key: Viewer,
    service: Backend,
    idempotency_key: Annotated[Name | None, Header()] = None,
) -> CommentOut:
    """Comment on the case, or on a moment of it.

    The same comment, sent again with the same `Idempotency-Key`, is stored once.
    """
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        _check_time(session, case.id, comment.time)
        values = {"case_id": case.id, "author": key.name, "idempotency_key": idempotency_key}
        values |= comment.model_dump()
        if idempotency_key and (earlier := session.scalar(select(Comment).filter_by(**values))):
            return CommentOut.model_validate(earlier)
        row = Comment(**values)
        session.add(row)
    return CommentOut.model_validate(row)


@router.get("")
def list_comments(case_id: UUID, key: Viewer, service: Backend, paging: Paging) -> Page[CommentOut]:
    """The case's comments, newest first."""
    with service.reading() as session:
        query = select(Comment).where(Comment.case_id == get_case(session, key, case_id).id)
        return paging.of(session, query, CommentOut.model_validate)


@router.patch("/{comment_id}")
def edit_comment(
    case_id: UUID, comment_id: UUID, change: CommentChange, key: Viewer, service: Backend
) -> CommentOut:
    """Change one's own comment. Not even an admin may change another's words."""
    with service.transaction() as session:
        comment = _locked_comment(session, key, case_id, comment_id)
        if comment.author != key.name:
            raise Refusal("Only its author may edit a comment.", 403)
        _check_time(session, case_id, change.time)
        if "time" in change.model_fields_set:
            comment.time = change.time
        comment.text = change.text
        if session.is_modified(comment):
            comment.edited_at = now()
    return CommentOut.model_validate(comment)


@router.delete("/{comment_id}", status_code=204)
def delete_comment(case_id: UUID, comment_id: UUID, key: Viewer, service: Backend) -> None:
    """Delete one's own comment or, as an admin, any."""
    with service.transaction() as session:
        comment = _locked_comment(session, key, case_id, comment_id)
        if key.role != Role.admin and comment.author != key.name:
            raise Refusal("Only its author or an admin may delete a comment.", 403)
        session.delete(comment)


def _locked_comment(session: Session, key: ApiKey, case_id: UUID, comment_id: UUID) -> Comment:
    case = get_case(session, key, case_id, lock=True)
    comment = session.get(Comment, comment_id)
    if not comment or comment.case_id != case.id:
        raise NotFound("The case has no such comment.")
    return comment


def _check_time(session: Session, case_id: UUID, time: float | None) -> None:
    if time is not None:
        check_in_video("The comment is", time, known_length(session, case_id))
