"""Refuses files that are plainly not video, by their first bytes.

Only a worker can tell whether a file is video: a later part of a stream may begin at any byte.
"""

import codecs
import re
from collections.abc import Sequence

from app.core.errors import Refusal
from app.procedures.schemas import Procedure
from app.uploads.intake import StagedFile

HEAD_BYTES = 4096
TEXT, ZIP = "text", "a zip archive or an Office document"
KEYPOINT_KINDS = (TEXT, ZIP)  # CSV and xlsx

_SIGNATURES = {
    b"PK\3\4": ZIP,
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
# Control characters, and the byte with which streams and erased memory are padded.
_NEVER_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f\xff]")
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')


def check_could_be_video(files: Sequence[StagedFile], procedure: Procedure) -> None:
    """Refuses the first file that is neither video nor, in open surgery, a sheet of keypoints."""
    allowed = KEYPOINT_KINDS if procedure.modality.takes_keypoints else ()
    for number, file in enumerate(files, 1):
        with file.open() as opened:
            kind = other_kind(opened.read(HEAD_BYTES))
        if kind and kind not in allowed:
            which = f"File {number}" if len(files) > 1 else "The file"
            wanted = "a video or a sheet of keypoints" if allowed else "a video"
            raise Refusal(f"{which} is {kind}, and not {wanted}.", code="not_a_video")


def other_kind(head: bytes) -> str | None:
    """Returns what a file that starts with these bytes is, or None if it could be a video."""
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return kind
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head[2:].replace(b"\0", b"")
    if _NEVER_IN_TEXT.search(head):
        return None
    return "JSON" if _JSON_START.match(head.removeprefix(codecs.BOM_UTF8)) else TEXT
