"""Checks everything that a job needs, and says how to mend what is wrong."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

from app.core.errors import Refusal
from app.core.service import Service
from app.core.settings import Settings
from app.health import checks
from surgiscore.commands.server import open_service
from surgiscore.output.refusals import plain_message

Check = tuple[str, Callable[[], str | None], str]  # its name, the check, and the remedy
NO_GPU = "none, so the CPU will do the work"


def examine(settings: Settings) -> bool:
    """Prints one line for each check, and returns whether all passed."""
    service = cache(lambda: Service(settings))
    all_checks: list[Check] = [
        (
            "database",
            lambda: checks.check_database(open_service(settings)),
            "Start Postgres, check SURGISCORE_DATABASE_URL, and run `surgiscore migrate`.",
        ),
        (
            "broker",
            lambda: checks.check_broker(service()),
            "Start Redis, and check SURGISCORE_BROKER_URL.",
        ),
        (
            "storage",
            lambda: checks.check_storage(service()),
            "Free space in SURGISCORE_DATA_DIR and let this user write there. For a bucket, check "
            "SURGISCORE_STORAGE_URL, SURGISCORE_STORAGE_ENDPOINT and the AWS_* credentials.",
        ),
        (
            "gpu",
            lambda: _check_gpu(settings),
            "A GPU needs compute capability 7.5 or later, NVIDIA driver 580 or later and, for "
            "Docker, the NVIDIA Container Toolkit. To do without, set SURGISCORE_DEVICE=cpu.",
        ),
        (
            "weights",
            lambda: _check_weights(settings),
            "Allow one download from huggingface.co, or set SURGISCORE_WEIGHTS_DIR.",
        ),
        (
            "decoder",
            lambda: _check_decoder(settings),
            "Install the `gpu` extra and give the container the `video` driver capability, or set "
            "SURGISCORE_DECODER=cpu. If the CPU's decoder failed, reinstall the `av` package.",
        ),
        (
            "poses",
            _check_poses,
            "Install the `pose` extra again, or uninstall MediaPipe.",
        ),
    ]
    return all([_report(*check) for check in all_checks])  # noqa: C419  (every check must run)


def _report(name: str, check: Callable[[], str | None], remedy: str) -> bool:
    try:
        print(f"ok      {name:9} {check() or ''}".rstrip(), flush=True)
    except Exception as error:
        print(
            f"FAILED  {name:9} {plain_message(error) or repr(error)}\n{'':18}{remedy}", flush=True
        )
        return False
    return True


def _check_gpu(settings: Settings) -> str:
    import torch

    from models.features.runtime import choose_device
    from models.hardware.gpu import NoGpuError, UnusableGpuError, prepare_gpu

    if settings.device not in ("auto", "cuda"):
        device = choose_device(settings.device)
        return torch.cuda.get_device_name(device) if device.type == "cuda" else NO_GPU
    working, failures = [], []
    # With none counted, the first is still tried, to learn why.
    for index in range(max(1, torch.cuda.device_count())):
        try:
            prepare_gpu(torch.device("cuda", index))
            working.append(torch.cuda.get_device_name(index))
        except UnusableGpuError as error:
            if isinstance(error, NoGpuError) and settings.device == "auto":
                return NO_GPU
            failures.append(str(error))
    if not failures:
        return ", ".join(working)
    if working:
        outcome = f"The workers will use only: {', '.join(working)}."
    elif settings.device == "auto":
        outcome = "The CPU will do the work."
    else:
        outcome = "Jobs will fail, as SURGISCORE_DEVICE is cuda."
    raise Refusal(" ".join([*failures, outcome]))


def _check_weights(settings: Settings) -> str:
    from models.features.backbone import SHIPPED_BACKBONE, Backbone, find_weights

    identities = []
    # Whichever backbone is chosen, the default one finds what is outside the body.
    for name in dict.fromkeys([settings.backbone, SHIPPED_BACKBONE]):
        Backbone(weights := find_weights(name, settings.weights_dir))
        identities.append(weights.identity)
    return ", ".join(identities)


def _check_decoder(settings: Settings) -> str:
    from models.errors import ModelError
    from models.features.runtime import choose_device
    from worker.video.nvdec_check import check_cpu_decoder, check_nvdec

    check_cpu_decoder()
    try:
        device = choose_device(settings.device)
    except ModelError:  # the GPU's own check has reported this
        return "cpu"
    if settings.decoder == "cpu" or device.type == "cpu":
        return "cpu"
    nvdec = check_nvdec(device)
    if nvdec.failures:
        reasons = dict.fromkeys(nvdec.failures.values())
        raise Refusal(" ".join([*reasons, "The CPU will decode instead, which is slower."]))
    return f"nvdec, {nvdec.engines} engine(s)"


def _check_poses() -> str:
    from models.behaviour.tracking.mediapipe_graphs import MEDIAPIPE, load_mediapipe

    if not find_spec("mediapipe"):
        return "no `pose` extra, so open surgery takes keypoints and not video"
    load_mediapipe()
    return f"MediaPipe {MEDIAPIPE}"
