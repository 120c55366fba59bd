"""Keeps each case's features under the identity of the extractor that made them."""

from collections.abc import Callable
from uuid import UUID

from app.service import Service
from app.storage import features_key
from models.features import Track
from worker.extraction import Extracted
from worker.pipeline import Pipeline
from worker.stored_videos import case_sources


def load_tracks(service: Service, pipeline: Pipeline, case_id: UUID) -> dict[str, Track]:
    """Those of the pipeline's features that are stored."""
    return {
        name: Track.from_bytes(data)
        for name, identity in pipeline.identities.items()
        if (data := service.storage.read(features_key(case_id, identity)))
    }


def ensure_tracks(
    service: Service, pipeline: Pipeline, case_id: UUID, on_progress: Callable[[float], None]
) -> Extracted:
    """All of the pipeline's features, decoding the video only if some are not stored."""
    stored = load_tracks(service, pipeline, case_id)
    if stored.keys() == pipeline.identities.keys():
        return Extracted(stored)
    with case_sources(service, case_id) as sources:
        fresh = pipeline.extract(sources, stored, on_progress)
    for name, track in fresh.tracks.items():
        service.storage.write(features_key(case_id, pipeline.identities[name]), track.to_bytes())
    return Extracted(stored | fresh.tracks, fresh.details)
