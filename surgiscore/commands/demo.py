"""Takes a generated cohort through upload, rating, training and scoring, over HTTP."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

from app.accounts.roles import Role
from app.core.service import Service
from surgiscore.client import Client, Json
from surgiscore.commands.keys import create_key
from surgiscore.output.terminal import print_assessment, progress_bar
from surgiscore.simulation import simulate_case, simulate_cohort

PROCEDURE = "demo"
SURGEONS, CASES_EACH, SECONDS = 4, 4, 40
HEIGHT = 270  # pixels
FIRST_DAY = date(2026, 1, 5)
NEWCOMER = "Simulated newcomer"


def run_demo(service: Service, url: str) -> None:
    """Trains the demo's model unless one is active, scores a new case and prints a link to it."""
    key = create_key(service, days=1, role=Role.admin, name="demo")
    with Client(url, key) as client, tempfile.TemporaryDirectory() as scratch:
        if not any(model["active"] for model in client.each("/v1/models", procedure=PROCEDURE)):
            _train_on_a_cohort(client, Path(scratch))
        _say("Scoring an operation by a simulated surgeon that the model has never seen")
        newcomer = simulate_case(Path(scratch, "new.mp4"), NEWCOMER, 0.4, SECONDS, 1000, HEIGHT)
        case = client.upload(
            newcomer.video, procedure=PROCEDURE, surgeon=NEWCOMER, reference="simulated-new"
        )
        client.wait(case["job_id"])
        _say(f"\nIts simulated rating is {newcomer.grs:g}. The model says:")
        print_assessment(client.assessment(case["id"]))
    _say(
        f"\nThe service keeps running until Ctrl-C. This link opens that case, signed in:\n"
        f"  {url}/#/cases/{case['id']}?key={key}"
    )


def _train_on_a_cohort(client: Client, folder: Path) -> None:
    _say(f"Generating, uploading and rating {SURGEONS * CASES_EACH} simulated operations")
    jobs: list[str] = []
    for simulated in simulate_cohort(folder, SURGEONS, CASES_EACH, SECONDS, HEIGHT):
        case = client.upload(
            simulated.video,
            procedure=PROCEDURE,
            surgeon=simulated.surgeon,
            reference=simulated.video.stem,
            performed_on=str(FIRST_DAY + timedelta(weeks=len(jobs))),
        )
        client.rate(case["id"], rater="simulator", grs=simulated.grs, clearness=simulated.clearness)
        client.label_events(case["id"], simulated.events)
        jobs.append(case["job_id"])
    _say("Analysing them (the first run downloads the backbone's weights)")
    with progress_bar("Analysing") as advance:
        for done, job_id in enumerate(jobs, 1):
            client.wait(job_id)
            advance(done / len(jobs))
    _say("Training, cross-validated by surgeon")
    with progress_bar("Training") as advance:
        model: Json = client.train(PROCEDURE, lambda job: advance(job["progress"]))
    metrics = model["cross_validation"]
    _say(
        f"On unseen simulated surgeons: Spearman {metrics['ranking']['value']:.2f}, "
        f"mean error {metrics['mean_absolute_error']['value']:.1f} points"
    )
    client.activate(model["id"])


def _say(text: str) -> None:
    print(text, flush=True)
