"""The commands that talk to a running server."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted, ns

from app.core.errors import Refusal
from surgiscore.client import Client, Json
from surgiscore.client.errors import ApiError
from surgiscore.output.terminal import print_assessment, progress_bar

VIDEO_SUFFIXES = (
    ".asf .avi .dcm .flv .m2t .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ts .vob .webm .wmv"
)


def gather_cases(paths: Sequence[Path], one_case: bool, each_file: bool) -> list[list[Path]]:
    """Returns the files of each case that the arguments name.

    By default each argument is a case, and a folder's videos are its parts, in order of name.
    """
    cases = []
    for path in paths:
        if not path.exists():
            raise Refusal(f"There is no file or folder {path}.")
        files = [path]
        if path.is_dir():
            inside = (p for p in path.iterdir() if p.is_file() and not p.name.startswith("."))
            videos = (p for p in inside if p.suffix.lower() in VIDEO_SUFFIXES.split())
            if not (files := natsorted(videos, lambda p: p.stem, alg=ns.IGNORECASE)):
                raise Refusal(f"{path} holds no video file ({VIDEO_SUFFIXES}).")
        cases.append(files)
    all_files = [file for case in cases for file in case]
    if one_case and each_file:
        raise Refusal("Choose one of --one-case and --each-file.")
    if one_case:
        return [all_files]
    if each_file:
        return [[file] for file in all_files]
    return cases


def upload_cases(
    client: Client, cases: list[list[Path]], details: dict[str, str], wait: bool, as_json: bool
) -> None:
    """Uploads each case and prints the results, exiting non-zero if any failed.

    One case's failure does not hold back the others.
    """
    if "reference" in details and len(cases) > 1:
        raise Refusal("--reference names one case, and these are several.")
    results: list[Json] = []
    for files in cases:
        result: Json = {"files": list(map(str, files))}
        try:
            with progress_bar("Uploading") as advance:
                result |= client.upload(*files, on_progress=advance, **details)
        except ApiError as error:
            if error.status in (401, 403):
                raise
            result["error"] = str(error)
        results.append(result)
        if not as_json and "id" in result:
            print(f"{_named(result)}: case {result['id']}{_note(result)}", flush=True)
    awaited = [result for result in results if "id" in result] if wait else []
    for result in awaited:
        try:
            with progress_bar("Analysing") as advance:
                client.wait(result["job_id"], lambda job: advance(job["progress"]))
            result["assessment"] = client.assessment(result["id"])
        except ApiError as error:
            result["error"] = str(error)
        if not as_json and "assessment" in result:
            print(f"\n{_named(result)}")
            print_assessment(result["assessment"])
    if as_json:
        print(json.dumps(results, indent=2))
    if failures := [
        f"{_named(result)}: {result['error']}" for result in results if "error" in result
    ]:
        sys.exit("\n".join(failures))


def _note(result: Json) -> str:
    if result.get("restored"):
        return ", whose removed video is restored"
    return ", sent before" if result["duplicate"] else ""


def _named(result: Json) -> str:
    first, *rest = result["files"]
    return f"{first} to {Path(rest[-1]).name} ({len(rest) + 1} files)" if rest else first


def import_sheet(client: Client, kind: str, file: Path, options: Json, as_json: bool) -> None:
    """Sends a file of ratings or events to the server, and prints what was imported."""
    given = {name: value for name, value in options.items() if value is not None}
    result = client.request("POST", f"/v1/imports/{kind}", params=given, content=file.read_bytes())
    if as_json:
        print(json.dumps(result, indent=2))
        return
    verb = "Would import" if result["dry_run"] else "Imported"
    print(f"{verb} {result['imported']} {kind} of {result['cases']} case(s).")
    if replaced := result.get("replaced"):
        print(f"{replaced} of them replace(s) the same rater's earlier rating.")
    if kept := result.get("kept_labels"):
        print(f"{kept} label(s) by other people stay as they are.")
    if result["ignored_columns"]:
        print(f"Columns not used: {', '.join(result['ignored_columns'])}")
    if not result["dry_run"]:
        return
    for row in result["first"]:
        print(" ", *(f"{name}={value}" for name, value in row.items() if value not in (None, {})))
