"""Reading the audit log."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
