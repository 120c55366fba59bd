"""Real hands and a real body through the API: their tracks, and how gloves' colours matter.

python -m benchmarks.open_surgery DATASETS
"""

import re
import tempfile
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import typer

from benchmarks.timing import timed
from tests.support.clips import write_clip
from tests.support.site import Site

GLOVE_HUES = {"blue": 105, "purple": 130, "green": 70}  # of OpenCV's 180


def calibration(folder: Path, camera: int) -> dict[str, Any]:
    inner, outer = (
        np.array(re.findall(r"-?\d+\.\d+", (folder / f"{name}{camera}.dat").read_text()), float)
        for name in ("c", "rot_trans_c")
    )
    return {
        "matrix": inner[:9].reshape(3, 3).tolist(),
        "distortion": inner[9:].tolist(),
        "rotation": outer[:9].reshape(3, 3).tolist(),
        "translation": outer[9:12].tolist(),
    }


def tinted(video: Path, hue: int, path: Path) -> Path:
    """Whatever has the colour of skin takes a glove's. Its texture stays that of skin."""
    with av.open(video) as container:
        rate = container.streams.video[0].average_rate
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]

    def draw(number: int) -> np.ndarray:
        hsv = cv2.cvtColor(frames[number], cv2.COLOR_RGB2HSV)
        skin = ((hsv[..., 0] < 25) | (hsv[..., 0] > 160)) & (hsv[..., 1] > 25)
        hsv[skin, 0], hsv[skin, 1] = hue, hsv[skin, 1] // 2 + 100
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)

    return write_clip(path, range(len(frames)), fps=rate, draw=draw, options={"crf": "18"})


def main(datasets: Path) -> None:
    hand = datasets / "pose/hand_two_views"
    views = [hand / f"cam{n}_test.mp4" for n in range(2)]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site(Path(scratch), prepare_playback=False) as site,
    ):

        def report(title: str, *files: Path, **details: Any) -> None:
            case = site.client.upload(*files, procedure="open-suturing", **details)
            seconds, _ = timed(site.client.wait, case["job_id"])
            assessment = site.client.assessment(case["id"])
            found, tracks = assessment["behaviour"], site.client.sequences(case["id"])["tracks"]
            points = {part: sum(map(bool, track)) for part, track in tracks.items()}
            print(f"{title}: {assessment['coverage']['samples']} samples in {seconds:.1f} s")
            print(
                "  ", found["geometry"], points, {k: round(v, 2) for k, v in found["seen"].items()}
            )
            print("  ", {name: found[name] for name in ("reprojection_error", "bone_variation")})
            print("  ", found["shortfall"], flush=True)

        report("Body", datasets / "pose/body/cam0_test.mp4")
        setup = {"views": [{"calibration": calibration(hand, n)} for n in range(2)]}
        report("Hand, two views", *views, setup=setup)
        report("Hand, one view", views[0])
        for colour, hue in GLOVE_HUES.items():
            report(f"Hand tinted {colour}", tinted(views[0], hue, Path(scratch, f"{colour}.mp4")))


if __name__ == "__main__":
    typer.run(main)
