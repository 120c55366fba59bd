"""Makes the networks that ship again, from rendered scenes alone."""

from collections.abc import Callable
from pathlib import Path

from app.core.settings import Settings
from models.features.backbone import SHIPPED_BACKBONE, Weights, find_weights
from models.instruments.detector import DETECTOR_FILE
from models.instruments.detector_training import make_detector
from models.progress import Progress
from models.scene.obscuration import OBSCURATION_FILE
from models.scene.obscuration_training import make_obscuration_network
from models.scene.text.finder import TEXT_FILE
from models.scene.text.training import make_text_finder
from models.scene.view import VIEW_FILE
from models.scene.view_training import make_view_classifier
from surgiscore.output.terminal import progress_bar

MAKERS: dict[str, Callable[[Path, Weights, Progress], None]] = {
    VIEW_FILE.name: make_view_classifier,
    OBSCURATION_FILE.name: make_obscuration_network,
    TEXT_FILE.name: make_text_finder,
    DETECTOR_FILE.name: make_detector,
}


def make_networks(settings: Settings, out: Path) -> None:
    weights = find_weights(SHIPPED_BACKBONE, settings.weights_dir)
    out.mkdir(parents=True, exist_ok=True)
    for name, make in MAKERS.items():
        with progress_bar(f"Making {name}") as advance:
            make(out / name, weights, advance)
