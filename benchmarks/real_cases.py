"""Takes real video through a running service, over HTTP only, and prints the figures.

python -m benchmarks.real_cases DATASETS URL KEY
"""

import sys
from pathlib import Path

from surgiscore.client import Client, Json

FOUR_PATHS = ["visual", "tool", "proxy", "event"]


def import_events(client: Client, case: Json, file: Path) -> None:
    client.request(
        "POST", "/v1/imports/events", params={"case": case["id"]}, content=file.read_bytes()
    )


def operations(client: Client, folder: Path) -> None:
    cases = {}
    for video in sorted(folder.glob("*.mp4")):
        cases[video.stem] = case = client.upload(video, procedure="cholecystectomy")
        import_events(client, case, video.with_name(f"{video.stem}-phases.csv"))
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
        cases[trial] = case = client.upload(video, procedure=procedure, surgeon=trial[-4])
        if trial[-4] != newcomer:
            client.rate(case["id"], grs=grs)
            import_events(client, case, folder / "transcriptions" / f"{trial}.txt")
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
