"""Scores HDR and wide-gamut copies of ordinary clips, and prints how far each is from the original.

python -m benchmarks.hdr BUNDLE FOLDER CLIP...

BUNDLE is an exported model. The copies are kept in FOLDER. They are made by the `ffmpeg` program,
which must have the zscale filter.
"""

import subprocess
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import typer

from app.core.settings import Settings
from app.training.card import ModelCard
from models.bundle import Bundle
from worker.analysis.case import CaseInput
from worker.analysis.methods import method_for
from worker.analysis.pipeline import LoadedModel, Pipeline
from worker.video.sampler import Sampler, inspect_videos

HLG, PQ = "arib-std-b67", "smpte2084"
AS_RGB = "scale=flags=accurate_rnd+full_chroma_int,format=gbrp"
# Stretches the light above 60% of white, so that white itself reaches 1,000 nits and not 203.
STRETCH = "maxval*pow(0.203*st(0,pow(val/maxval,2.4))+0.797*pow(max(ld(0)-0.6,0)/0.4,3),1/2.4)"
HIGHLIGHTS = "zscale,format=gbrp16le,lutrgb=" + ":".join(f"{each}='{STRETCH}'" for each in "rgb")


class Conversion(NamedTuple):
    transfer: str
    options: str = ""  # for zscale
    before: str = "null"  # a filter
    primaries: str = "bt2020"


CONVERSIONS = {
    "ordinary": Conversion("bt709", primaries="bt709"),  # what encoding again does by itself
    "wide-gamut": Conversion("bt709"),
    "hlg-203": Conversion(HLG, ":npl=203"),
    "hlg-100": Conversion(HLG, ":npl=100"),
    "pq-203": Conversion(PQ, ":npl=203"),
    "pq-100": Conversion(PQ, ":npl=100"),
    "hlg-203-by-luminance": Conversion(HLG, ":npl=203:agamma=0"),
    "hlg-highlights": Conversion(HLG, ":npl=1000", HIGHLIGHTS),
    "pq-highlights": Conversion(PQ, ":npl=1000", HIGHLIGHTS),
}


def copy_of(clip: Path, conversion: Conversion, copy: Path) -> Path:
    transfer, options, before, primaries = conversion
    matrix = "bt2020nc" if primaries == "bt2020" else "bt709"
    zscale = f"zscale=tin=bt709:pin=bt709:t={transfer}:p={primaries}:m={matrix}:r=tv{options}"
    command = ["ffmpeg", "-v", "error", "-i", str(clip), "-an"]
    command += ["-vf", f"{AS_RGB},{before},{zscale},format=yuv420p10le"]
    command += ["-color_trc", transfer, "-color_primaries", primaries, "-colorspace", matrix]
    command += ["-c:v", "libx264", "-preset", "superfast", "-crf", "14", str(copy)]
    if not copy.exists():
        subprocess.run(command, check=True)
    return copy


def score_of(video: Path, pipeline: Pipeline[Any], bundle: Bundle) -> float:
    """Returns the GRS as a share of the scale, even if the model would decline such a video."""
    assert bundle.skill
    recording = pipeline.recording(CaseInput([video]))
    if not recording.usable.any():
        raise SystemExit(f"{video.name} has no sample that can be scored.")
    events = bundle.detector.probabilities(recording) if bundle.detector else None
    return bundle.skill.score(recording, events).value


def pictures_of(video: Path) -> np.ndarray:
    sampler = Sampler(inspect_videos([video]), 0.2, (400, 224))
    return np.array([picture.image for picture in sampler.pictures()], int)


def main(bundle_file: Path, folder: Path, clips: list[Path]) -> None:
    bundle = Bundle.from_bytes(bundle_file.read_bytes())
    card = ModelCard.model_validate(bundle.card)
    method = method_for(Settings(), card.definition)
    pipeline = method.pipeline(LoadedModel(uuid4(), bundle, card))
    folder.mkdir(parents=True, exist_ok=True)
    for clip in clips:
        score, pictures = score_of(clip, pipeline, bundle), pictures_of(clip)
        print(f"{clip.stem} scores {score:.2%} of the scale")
        for name, conversion in CONVERSIONS.items():
            copy = copy_of(clip, conversion, folder / f"{clip.stem}-{name}.mp4")
            gap = score_of(copy, pipeline, bundle) - score
            levels = np.abs(pictures_of(copy) - pictures).mean()
            print(f"  {name}: GRS off by {gap:+.2%}, pixels by {levels:.1f} levels", flush=True)


if __name__ == "__main__":
    typer.run(main)
