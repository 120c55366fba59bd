"""A case as an analysis receives it, whether from the service's storage or from local files."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from app.cases.kinematics import Kinematics
from app.cases.setup_schemas import Setup
from models.features.signal import Signal, SignalSpec
from models.scene.visibility import CorrectedStretch
from worker.analysis.keeping import Checkpoints, Extracted, ExtractionDetails, SignalStore
from worker.video.files import VideoError, VideoFile
from worker.video.sampler import inspect_videos
from worker.video.source import Source

# Extracts the given signals from a video, going on from the checkpoints.
Extract = Callable[[list[Source], list[SignalSpec], Checkpoints], Extracted]
# Which lacking signals are worth decoding a video for. Decoding then makes all that are lacking.
Decodes = Literal["for_any", "for_needed", "never"]


class NotExtracted(Exception):
    """Signals are lacking, and the caller did not want to wait for the video to be decoded."""


@dataclass
class CaseInput:
    """A case's files and set-up, and the store that keeps the signals extracted from them."""

    files: Sequence[VideoFile]
    setup: Setup = field(default_factory=Setup)
    store: SignalStore = field(default_factory=SignalStore)
    read_kinematics: Callable[[], Kinematics | None] = lambda: None
    video_removed: bool = False  # by retention: only the stored signals are left
    decodes: Decodes = "for_any"
    corrections: Sequence[CorrectedStretch] = ()  # oldest first
    difficulty: float | None = None
    extraction: ExtractionDetails | None = field(default=None, init=False)  # the latest, if any

    def videos(self, positions: Sequence[int] | None = None) -> list[Source]:
        """Opens all the files, or those at `positions`, as the parts of one video."""
        if self.video_removed:
            raise VideoError("The case's video has been removed, so it cannot be decoded again.")
        return inspect_videos(
            self.files if positions is None else [self.files[n] for n in positions]
        )

    def signals(
        self,
        specs: Sequence[SignalSpec],
        extract: Extract,
        positions: Sequence[int] | None = None,
        optional: Collection[str] = (),
        stand_ins: Mapping[str, SignalSpec] = {},
    ) -> dict[str, Signal]:
        """Returns the signals by name: those that are stored, and the rest extracted and stored.

        If only `optional` ones are lacking, they are left out unless it `decodes` for any.
        `stand_ins` gives, by name, a stored signal that will do for one that is lacking.
        """
        stored = {}
        for spec in specs:
            signal = self.store.read(spec)
            if not signal and spec.name in stand_ins:
                signal = self.store.read(stand_ins[spec.name])
            if signal:
                stored[spec.name] = signal
        lacking = [spec for spec in specs if spec.name not in stored]
        wants_optional = self.decodes == "for_any" and not self.video_removed
        if not any(wants_optional or spec.name not in optional for spec in lacking):
            return stored
        if self.decodes == "never" and not self.video_removed:
            raise NotExtracted
        checkpoints = self.store.checkpoints(lacking)
        extracted = extract(self.videos(positions), lacking, checkpoints)
        for signal in extracted.signals.values():
            self.store.write(signal)
        checkpoints.discard()
        self.extraction = extracted.details or self.extraction
        return stored | extracted.signals
