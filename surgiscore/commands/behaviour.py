"""The `behaviour` command: stitches and metrics from a file of keypoints."""

import json
from pathlib import Path

from app.cases.setup_schemas import Setup
from app.core.settings import Settings
from app.procedures.catalogue import built_in
from models.behaviour.analysis import analyse
from models.behaviour.tracking.keypoints import keypoints_spec, poses_from_keypoints
from surgiscore.output.terminal import behaviour_lines
from worker.analysis.open_surgery.contents import read_signal
from worker.analysis.open_surgery.summary import overrides_in, summarise


def print_behaviour(settings: Settings, file: Path, setup: Setup, as_json: bool) -> None:
    """Prints the stitches and metrics of a file of keypoints, on the file's own clock."""
    rate = built_in()["open-suturing"].sample_rate
    start, keypoints = read_signal(file, keypoints_spec(rate), settings.max_case_hours)
    behaviour = analyse(poses_from_keypoints(keypoints), overrides_in(setup, start))
    of_the_service = {"baseline", "kind", "reprojection_error"}
    summary = summarise(behaviour, start).model_dump(exclude=of_the_service)
    units = {name: behaviour.unit(name) for name in behaviour.values}
    if as_json:
        summary |= {
            "cycles": [cycle["start"] for cycle in summary["cycles"]],
            "cycle_ends": [cycle["end"] for cycle in summary["cycles"]],
            "metrics": behaviour.values,
            "units": units,
            "warnings": behaviour.poses.notes,
        }
        print(json.dumps(summary, indent=2))
        return
    metrics = [
        f"  {name.replace('_', ' '):25} {value:.4g} ({units[name]})"
        for name, value in behaviour.values.items()
    ]
    caveats = filter(None, [behaviour.shortfall, *behaviour.poses.notes])
    print(*caveats, *behaviour_lines(summary), *metrics, sep="\n")
