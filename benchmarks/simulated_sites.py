"""Checks a model card's figures against the truth: `python -m benchmarks.simulated_sites`."""

import numpy as np
import typer

from tests.support.sites import Verdict, judge_site

SIZES = ((3, 4), (5, 9), (10, 30))  # of sites, in surgeons


def main(sites: int = 500, first_seed: int = 0) -> None:
    """Each seed makes one site whose video tells of skill, and one whose video tells nothing."""
    for informative in (True, False):
        verdicts = [judge_site(seed, informative) for seed in range(first_seed, first_seed + sites)]
        print("Video that tells of skill" if informative else "Useless video")
        for least, most in (*SIZES, (SIZES[0][0], SIZES[-1][1])):
            chosen = np.array([each for each in verdicts if least <= each.surgeons <= most])
            means = zip(Verdict._fields[1:], chosen.mean(0)[1:], strict=True)
            print(f"  {least} to {most} surgeons, {len(chosen)} sites:", end=" ")
            print(*(f"{name} {mean:.3f}" for name, mean in means), sep=", ", flush=True)


if __name__ == "__main__":
    typer.run(main)
