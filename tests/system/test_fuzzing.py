"""Schemathesis against every operation of the OpenAPI description, on Postgres."""

import os
import subprocess
from pathlib import Path

from tests.support.site import COMMAND, Site


def test_no_request_causes_a_server_error(tmp_path, postgres, redis):
    with Site(
        tmp_path, database_url=postgres.new_database(), broker_url=redis.url, queues=()
    ) as site:
        case = site.client.request("POST", "/v1/cases", content=b"\0video")
        # With ids that exist, or most requests would stop at a 404.
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\n"path.case_id" = "{case["id"]}"\n"path.job_id" = "{case["job_id"]}"\n'
            '"header.tus-resumable" = "1.0.0"\n'
        )
        options = {
            "header": f"Authorization: Bearer {site.key}",
            "checks": "not_a_server_error",
            "phases": "fuzzing",
            "max-examples": os.environ.get("FUZZ_EXAMPLES", "12"),
            "seed": 0,
            # Readiness is a 503 by design here, two would pull the rug, and one streams.
            "exclude-operation-id-regex": "check_ready|delete_case|revoke_key|follow_job",
            "suppress-health-check": "all",
        }
        command = [Path(COMMAND).with_name("schemathesis"), "run", f"{site.url}/openapi.json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).parents[1] / "support/fuzzing_hooks.py")}
        done = subprocess.run(
            command,
            env=os.environ | hooks,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
