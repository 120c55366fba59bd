"""Tells the recordings whose pictures or times have changed since release 0.1.0 read them.

What was measured on such a recording then does not fit the pictures that are decoded now. A face
that was found in a mirrored video, for example, would be blurred in the wrong place.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from worker.video.files import JoinedFiles, VideoError, VideoFile
from worker.video.sampler import inspect_videos
from worker.video.source import Source
from worker.video.stereo import Views

REVISION = "reading-2"  # marks what was made from recordings as they are read now


def were_misread(sources: Iterable[Source]) -> bool:
    """Whether any of these is of a kind that was read otherwise before `REVISION`."""
    return any(
        source.colour
        or source.orientation.mirrored
        or source.views is not Views.SINGLE
        or source.repeated
        or isinstance(source.file, JoinedFiles)
        for source in sources
    )


def has_misread_video(files: Sequence[VideoFile]) -> bool:
    """As `were_misread`, for all of a case's files. Some may be no video, or may be gone."""
    with suppress(VideoError):
        return were_misread(inspect_videos(files))
    return len(files) > 1 and any(has_misread_video([file]) for file in files)
