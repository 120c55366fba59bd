"""The `surgiscore` command. Each command imports what it needs, so `--help` stays quick."""

import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from uuid import UUID

import typer

from app.accounts.roles import Role
from models.hardware.cores import use_one_thread_per_operation, use_standard_gpu_kernels

if TYPE_CHECKING:
    from app.cases.setup_schemas import Setup
    from app.core.service import Service
    from app.core.settings import Settings
    from surgiscore.client import Client

cli = typer.Typer(
    help="Scores surgical skill from video. Settings are SURGISCORE_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
keys = typer.Typer(help="Manage API keys.", no_args_is_help=True)
cli.add_typer(keys, name="keys")
evaluate = typer.Typer(help="Measure accuracy on public data.", no_args_is_help=True)
cli.add_typer(evaluate, name="evaluate")

Videos = Annotated[list[Path], typer.Argument(help="One case's files, in order.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")]
LOCAL_URL = "http://127.0.0.1:8000"
Url = Annotated[str, typer.Option(envvar="SURGISCORE_URL", help="The server.")]
SampleRate = Annotated[float, typer.Option(min=0.01, max=60, help="Samples a second.")]
ProcedureName = Annotated[str, typer.Option("--procedure")]
SetupFile = Annotated[
    Path | None, typer.Option("--setup", help="For open surgery: JSON of views and calibration.")
]


def _settings() -> "Settings":
    from pydantic import ValidationError

    from app.core.errors import InvalidInput
    from app.core.invalid_input import field_errors
    from app.core.settings import Settings

    try:
        return Settings()
    except ValidationError as invalid:
        errors = [e | {"loc": [f"SURGISCORE_{e['loc'][0]}".upper()]} for e in invalid.errors()]
        raise InvalidInput(field_errors(errors, "setting")) from None


def _setup(file: Path | None) -> "Setup | None":
    from app.cases.setup_schemas import Setup
    from app.sheets.text_files import as_text

    return Setup.model_validate_json(as_text(file.read_bytes())) if file else None


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"surgiscore {version('surgiscore')}")
        raise typer.Exit


@cli.callback()
def _common_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


@cli.command()
def serve(port: Port = 8000) -> None:
    """Run the API, the dashboard and the workers, on loopback."""
    from surgiscore.commands.server import serve_embedded

    serve_embedded(_settings(), port)


@cli.command()
def demo(port: Port = 8000) -> None:
    """Serve, with a generated cohort uploaded, rated, trained on and scored."""
    from surgiscore.commands.demo import run_demo
    from surgiscore.commands.server import serve_embedded

    os.environ.setdefault("SURGISCORE_LOG_LEVEL", "WARNING")
    serve_embedded(_settings(), port, run_demo)


@cli.command()
def api(host: str = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API alone."""
    from surgiscore.commands.server import serve_api

    serve_api(_settings(), host, port)


@cli.command()
def worker(
    queue: Annotated[
        list[str] | None, typer.Option(help="quick, analysis, training or playback; default all.")
    ] = None,
) -> None:
    """Run workers alone: one for each queue, and for analysis one for each GPU."""
    from surgiscore.commands.server import serve_workers

    serve_workers(_settings(), queue)


@cli.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from app.core import database

    database.migrate(database.connect(_settings()))


@cli.command()
def doctor() -> None:
    """Check the database, broker, storage, GPU, weights and decoder."""
    from surgiscore.commands.doctor import examine

    if not examine(_settings()):
        sys.exit("Not everything is in order.")


def _service() -> "Service":
    from surgiscore.commands.server import open_service

    return open_service(_settings())


@keys.command("create")
def create_key(
    role: Annotated[Role, typer.Option()],
    name: Annotated[
        str | None, typer.Option(help="Who holds it. Ratings are given in this name.")
    ] = None,
    surgeon: Annotated[str | None, typer.Option(help="Limit it to this surgeon's cases.")] = None,
    days: Annotated[
        float | None, typer.Option(min=0.001, max=36_500, help="Days until it expires.")
    ] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from surgiscore.commands.keys import create_key

    if days and math.isnan(days):  # which passes any range
        raise typer.BadParameter("nan is not a number of days.", param_hint="--days")
    print(create_key(_service(), days, role=role, name=name, surgeon=surgeon))


@keys.command("list")
def list_keys() -> None:
    """Print every key's id, role, state and name."""
    from surgiscore.commands.keys import print_keys

    print_keys(_service())


@keys.command("revoke")
def revoke_key(key_id: UUID) -> None:
    """Revoke a key by its id."""
    from surgiscore.commands.keys import revoke_key

    revoke_key(_service(), key_id)


def _client(url: str) -> "Client":
    from app.core.errors import Refusal
    from surgiscore.client import Client

    # Not an option, as other users of the machine could read it in the list of processes.
    if not (key := os.environ.get("SURGISCORE_KEY", "").strip()):
        raise Refusal("Set SURGISCORE_KEY to an API key.")
    return Client(url, key)


@cli.command()
def upload(
    paths: Annotated[list[Path], typer.Argument(help="Each is a case; a folder holds its parts.")],
    procedure: ProcedureName = "laparoscopy",
    surgeon: str | None = None,
    reference: Annotated[str | None, typer.Option(help="The hospital's own name for it.")] = None,
    performed_on: Annotated[str | None, typer.Option(help="As YYYY-MM-DD.")] = None,
    difficulty: Annotated[float | None, typer.Option(min=1, max=5, help="5 is hardest.")] = None,
    setup: SetupFile = None,
    one_case: Annotated[
        bool, typer.Option("--one-case", help="All the files are parts of one case.")
    ] = False,
    each_file: Annotated[bool, typer.Option("--each-file", help="Every file is a case.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for each analysis, and show it.")
    ] = False,
    url: Url = LOCAL_URL,
    as_json: AsJson = False,
) -> None:
    """Send cases to a server, resuming where an earlier try stopped. Needs SURGISCORE_KEY."""
    from surgiscore.commands.remote import gather_cases, upload_cases

    case_setup = _setup(setup)
    given = {
        "procedure": procedure,
        "surgeon": surgeon,
        "reference": reference,
        "performed_on": performed_on,
        "difficulty": str(difficulty) if difficulty else None,
        "setup": case_setup.model_dump_json() if case_setup else None,
    }
    details = {name: value for name, value in given.items() if value}
    upload_cases(_client(url), gather_cases(paths, one_case, each_file), details, wait, as_json)


@cli.command("import")
def import_labels(
    kind: Literal["ratings", "events"],
    file: Annotated[
        Path, typer.Argument(help="CSV or xlsx; for events, also a data set's own file.")
    ],
    case: Annotated[
        str | None, typer.Option(help="The events' case, if the file names none.")
    ] = None,
    rater: Annotated[
        str | None, typer.Option(help="The ratings' rater, if the file names none.")
    ] = None,
    procedure: Annotated[
        str | None, typer.Option(help="Look for cases of this procedure only.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="The frame rate of the file's frame numbers.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and store nothing.")] = False,
    url: Url = LOCAL_URL,
    as_json: AsJson = False,
) -> None:
    """Import ratings or event labels into a server, all or nothing. Needs SURGISCORE_KEY."""
    from surgiscore.commands.remote import import_sheet

    options = {"case": case, "rater": rater, "procedure": procedure, "fps": fps, "dry_run": dry_run}
    import_sheet(_client(url), kind, file, options, as_json)


@cli.command()
def analyze(
    videos: Videos,
    procedure: ProcedureName = "laparoscopy",
    setup: SetupFile = None,
    report: Annotated[Path | None, typer.Option(help="Also write this HTML file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Assess one case with no server, using the site's active model if there is one."""
    from surgiscore.commands.analyze import analyze_case
    from surgiscore.output.terminal import print_assessment

    findings = analyze_case(_settings(), videos, procedure, _setup(setup), report)
    if as_json:
        print(findings.model_dump_json(indent=2))
    else:
        print_assessment(findings.model_dump(mode="json"))


@cli.command()
def behaviour(
    poses: Annotated[Path, typer.Argument(help="Rows of time,part,joint,x,y[,z].")],
    dominant_hand: Annotated[
        Literal["left", "right"] | None, typer.Option(help="The hand that pulls the thread.")
    ] = None,
    stitch_times: Annotated[
        str | None, typer.Option(help="Each stitch's start, then the last one's end, as 0,12.5,30.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the stitches and the behaviour metrics in a tracker's keypoints."""
    from app.cases.setup_schemas import Setup
    from surgiscore.commands.behaviour import print_behaviour

    times = stitch_times.split(",") if stitch_times else None
    setup = Setup(dominant_hand=dominant_hand, stitch_times=times)
    print_behaviour(_settings(), poses, setup, as_json)


@cli.command()
def frames(
    videos: Videos,
    out: Out,
    rate: SampleRate = 0.5,
) -> None:
    """Write the sampled frames as <milliseconds>.png."""
    from surgiscore.commands.frames import write_frames

    write_frames(videos, out, rate)


@cli.command()
def instruments(
    videos: Videos,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")],
    rate: SampleRate = 0.5,
) -> None:
    """Write each instrument's tip, and its speed against the tissue, at each sample."""
    from surgiscore.commands.instruments import write_instruments

    write_instruments(_settings(), videos, out, rate)


@cli.command()
def masks(
    images: Annotated[Path, typer.Argument(help="A folder of pictures from inside the body.")],
    out: Out,
    learn_from: Annotated[
        tuple[Path, Path] | None, typer.Option(help="Folders of other pictures, and their masks.")
    ] = None,
    train: Annotated[
        bool, typer.Option(help="Adapt to these pictures, or give what a new site's case gets.")
    ] = True,
    fine: Annotated[
        bool, typer.Option(help="Make finer masks, or coarser ones more quickly.")
    ] = True,
) -> None:
    """Write each picture's instrument mask as <stem>.png. No labels are needed."""
    from surgiscore.commands.masks import write_masks

    write_masks(_settings(), images, out, learn_from, train, fine)


@cli.command()
def make_networks(out: Out) -> None:
    """For developers: train the networks that ship again, on rendered scenes."""
    from surgiscore.commands.networks import make_networks

    make_networks(_settings(), out)


@evaluate.command()
def jigsaws(
    root: Annotated[Path, typer.Argument(help="The folder that holds Suturing/ and the rest.")],
    task: Annotated[str, typer.Option(help="Suturing, Knot_Tying, Needle_Passing or all.")],
    protocol: Annotated[Literal["4fold", "louo"], typer.Option()],
    splits: Annotated[Path | None, typer.Option(help="JSON: each task's four test folds.")] = None,
    preset: Literal["default", "paper", "behaviour"] = "default",
    video_only: Annotated[bool, typer.Option("--video-only", help="Use no kinematics.")] = False,
    camera: Literal["left", "right", "both"] = "both",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Train for this many, instead of the preset's.")
    ] = None,
    ablations: Annotated[
        bool,
        typer.Option("--ablations", help="Also run the ablations of the paper's tables 3 and 4."),
    ] = False,
    shuffle: Annotated[
        bool, typer.Option("--shuffle-ratings", help="Shuffle the ratings, as a negative control.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Cross-validate on the JIGSAWS data set."""
    import json

    from surgiscore.evaluation.report import print_report
    from surgiscore.evaluation.run import Plan, evaluate

    plan = Plan(protocol, splits, preset, video_only, camera, seed, epochs, ablations, shuffle)
    report = evaluate(_settings(), root, task, plan)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_report(report)


def main() -> None:
    use_one_thread_per_operation()
    use_standard_gpu_kernels()
    try:
        cli()
    except Exception as error:
        from surgiscore.output.refusals import plain_message

        if (message := plain_message(error)) is None:
            raise
        sys.exit(message)
