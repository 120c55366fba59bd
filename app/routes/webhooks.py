from uuid import UUID

from fastapi import APIRouter, Request
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.access import Admin, Backend
from app.errors import NotFound
from app.paging import Paging
from app.schemas.admin import CreatedWebhook, DeliveryOut, NewWebhook, WebhookOut
from app.schemas.common import Page
from app.tables import Delivery, Webhook
from app.webhooks import allowed_url, new_secret

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])


@router.post("", status_code=201)
def add_webhook(request: Request, wanted: NewWebhook, _: Admin, service: Backend) -> CreatedWebhook:
    """Be told of finished jobs. The operator must have allowed the host."""
    allowed_url(wanted.url, service.settings.webhook_hosts)
    with service.transaction() as session:
        session.add(webhook := Webhook(secret=new_secret(), **wanted.model_dump()))
    request.state.audited_ids = {webhook.id}
    return CreatedWebhook.model_validate(webhook)


@router.get("")
def list_webhooks(_: Admin, service: Backend, paging: Paging) -> Page[WebhookOut]:
    """Webhooks, newest first."""
    with service.reading() as session:
        return paging.of(session, select(Webhook), WebhookOut.model_validate)


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: UUID, _: Admin, service: Backend) -> None:
    """Delete a webhook, with the deliveries that it is still owed."""
    with service.transaction() as session:
        session.delete(_get(session, webhook_id))


@router.get("/{webhook_id}/deliveries")
def list_deliveries(
    webhook_id: UUID, _: Admin, service: Backend, paging: Paging
) -> Page[DeliveryOut]:
    """A webhook's messages and how each fared, newest first."""
    with service.reading() as session:
        query = select(Delivery).where(Delivery.webhook_id == _get(session, webhook_id).id)
        return paging.of(session, query, DeliveryOut.model_validate)


def _get(session: Session, webhook_id: UUID) -> Webhook:
    if webhook := session.get(Webhook, webhook_id):
        return webhook
    raise NotFound("There is no such webhook.")
