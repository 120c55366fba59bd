"""The events that people mark in a case."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
