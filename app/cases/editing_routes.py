"""Changing a case's details."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
