"""Loads OpenVINO without the part of it that reports its use."""

import sys
from typing import Any


def import_openvino() -> Any:
    # OpenVINO and NNCF report their use through this package, and use stubs if it will not import.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino
