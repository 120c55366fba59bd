"""The long form of the fault run, on Postgres and Redis."""

import tempfile
from contextlib import closing
from pathlib import Path

import typer

from tests.support.faults import SETTINGS, Faults, run_with_faults
from tests.support.servers import Postgres, Redis
from tests.support.site import Site


def main(jobs: int = 200, rounds: int = 2, seed: int = 0) -> None:
    with (
        closing(Postgres()) as postgres,
        closing(Redis()) as redis,
        tempfile.TemporaryDirectory() as scratch,
        Site(
            Path(scratch), database_url=postgres.new_database(), broker_url=redis.url, **SETTINGS
        ) as site,
    ):
        faults = Faults(site, postgres, redis)
        finished = run_with_faults(faults, jobs, rounds, seed)
    interruptions = sum(job["interruptions"] for job in finished)
    print(f"{jobs} jobs, {rounds * len(faults.kinds)} faults, {interruptions} cut short.")
    print("Each has one result, equal to an undisturbed run's.")


if __name__ == "__main__":
    typer.run(main)
