"""Trains on real ratings and times with footage that says nothing, over HTTP.

python -m benchmarks.time_and_skill DATASETS

Each of HeiChole's operations becomes one real clip, looped for two seconds to each of its minutes.
The sheet names no surgeons, so each operation counts as another's.
"""

import csv
import tempfile
from itertools import cycle, islice
from pathlib import Path

import typer

from tests.support.clips import write_clip
from tests.support.site import Site
from worker.video.sampler import Sampler, inspect_videos

FPS, SECONDS_A_MINUTE = 5, 2
ITEMS = ("depth", "bimanual", "efficiency", "tissue")


def main(datasets: Path) -> None:
    with (datasets / "sheets/heichole_ratings_and_minutes.csv").open() as file:
        rows = list(csv.DictReader(file))
    clip = inspect_videos([datasets / "clips/cholec80_VID25_471.mp4"])
    frames = [picture.image for picture in Sampler(clip, FPS, (428, 240)).pictures()]
    there_and_back = frames + frames[::-1]
    with tempfile.TemporaryDirectory() as scratch, Site(Path(scratch)) as site:
        for number, row in enumerate(rows):
            count = round(float(row["minutes"]) * SECONDS_A_MINUTE * FPS)
            start = number * len(there_and_back) // len(rows)
            shown = list(islice(cycle(there_and_back), start, start + count))
            video = Path(scratch, f"{number}.mp4")
            options = {"preset": "ultrafast"}
            write_clip(video, range(count), fps=FPS, draw=shown.__getitem__, options=options)
            case = site.client.upload(video, surgeon=f"S{number}", difficulty=row["difficulty"])
            site.client.rate(case["id"], grs=7 * sum(int(row[item]) for item in ITEMS) / len(ITEMS))
            site.client.wait(case["job_id"])
        card = site.client.train("laparoscopy")
    figures = card["cross_validation"]
    for name, each in {"model": figures, **figures["baselines"]}.items():
        metrics = ("ranking", "spearman", "mean_absolute_error")
        print(name, *(f"{metric} {each[metric]['value']:.2f}" for metric in metrics), sep=", ")
    print({name: card[name] for name in ("beats_baselines", "adds_to_duration", "shares")})


if __name__ == "__main__":
    typer.run(main)
