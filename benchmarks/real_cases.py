"""Takes real video through a running service, over HTTP only, and prints the figures.

python -m benchmarks.real_cases DATASETS URL KEY
"""

import csv
import sys
from pathlib import Path

from surgiscore.client import Client, Json

JIGSAWS_FPS = 30
FOUR_PATHS = ["visual", "tool", "proxy", "event"]


def upload_once(client: Client, video: Path, procedure: str, surgeon: str) -> Json:
    """So that a second run decodes nothing."""
    size = video.stat().st_size
    known = client.each("/v1/cases", procedure=procedure, surgeon=surgeon)
    earlier = next((case for case in known if case["files"][0]["size"] == size), None)
    return earlier or client.upload(video, procedure=procedure, surgeon=surgeon)


def operations(client: Client, folder: Path) -> None:
    cases = {}
    for video in sorted(folder.glob("*.mp4")):
        cases[video.stem] = case = upload_once(client, video, "cholecystectomy", video.stem)
        with video.with_name(f"{video.stem}-phases.csv").open() as phases:
            client.label_events(case["id"], list(csv.DictReader(phases)))
    for case in cases.values():
        client.wait(case["job_id"])
    model = client.train("cholecystectomy", learn="events")
    client.activate(model["id"])
    print(f"Phases, held out: accuracy {model['events']['accuracy']:.2f}")
    for name, case in cases.items():
        assessment = client.assessment(case["id"])
        measures = {key: round(each["value"], 3) for key, each in assessment["measures"].items()}
        print(
            name, assessment["coverage"]["samples"], len(assessment["events"]), "events", measures
        )


def knot_tying(client: Client, folder: Path) -> None:
    """The last surgeon is neither rated nor labelled, and so is new to the model."""
    procedure = "jigsaws-knot-tying"
    rows = [line.split() for line in (folder / "meta_file_Knot_Tying.txt").read_text().splitlines()]
    ratings = {row[0]: float(row[2]) for row in rows if row}
    newcomer, cases = max(ratings)[-4], {}
    for trial, grs in ratings.items():
        video = folder / "video" / f"{trial}_capture1.avi"
        cases[trial] = case = upload_once(client, video, procedure, trial[-4])
        if trial[-4] != newcomer:
            client.rate(case["id"], grs=grs)
            lines = (folder / "transcriptions" / f"{trial}.txt").read_text().splitlines()
            gestures = [
                {
                    "event": name,
                    "start": int(first) / JIGSAWS_FPS,
                    "end": (int(last) + 1) / JIGSAWS_FPS,
                }
                for first, last, name in map(str.split, lines)
            ]
            client.label_events(case["id"], gestures)
    for case in cases.values():
        client.wait(case["job_id"])
    model = client.train(procedure, paths=FOUR_PATHS)
    figures = model["cross_validation"]
    print("Knot tying, by surgeon:", figures["spearman"], figures["mean_absolute_error"])
    print("Baselines:", figures["baselines"], "beaten:", model["beats_baselines"])
    client.activate(model["id"], force=True)
    for trial, case in cases.items():
        if trial[-4] == newcomer:
            assessment, sequences = client.assessment(case["id"]), client.sequences(case["id"])
            result = assessment["grs"] or assessment["unscored_reason"]
            print(trial, "rated", ratings[trial], result, list(sequences["paths"]))


if __name__ == "__main__":
    datasets, url, key = sys.argv[1:]
    with Client(url, key) as client:
        operations(client, Path(datasets, "operations"))
        knot_tying(client, Path(datasets, "jigsaws", "Knot_Tying"))
