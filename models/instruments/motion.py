"""What the instruments and the camera do at each sample of a case."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array, runs
from models.features.recording import Recording
from models.instruments.extractors import GRIDS, grid_columns
from models.instruments.numbering import instrument_numbers, is_left
from models.instruments.tips import Tips

LEAST_KNOWN_SHARE = 0.5  # of the speeds, for the rest to be taken as like them
STILL_SPEED = 0.02  # widths of the view a second: about 2 mm/s, and above the tracker's noise
WORKING_SPEED = 0.04  # a grasper that only holds tissue trembles at less than this
SHORTEST_PAUSE = 4.0  # seconds
LEAST_AREA = 0.02  # of the view: this much shaft is an instrument, though no tip was found


@dataclass(frozen=True)
class SideSpeeds:
    """Each sample's speeds, in widths of the view a second. All are 0 where it does not count."""

    left: Array  # samples x tips, against the tissue, and 0 for no tip or one of the other side
    right: Array
    has_tip: Array  # for each sample

    @property
    def total(self) -> Array:
        return np.asarray((self.left + self.right).sum(1))

    @property
    def both_working(self) -> Array:
        """For each sample, whether an instrument moves on each side."""
        return np.asarray(np.minimum(self.left.max(1), self.right.max(1)) >= WORKING_SPEED)

    @property
    def still(self) -> Array:
        """For each sample, whether tips are in view and none moves."""
        return np.asarray(self.has_tip & ((self.left + self.right).max(1) < STILL_SPEED))

    def idle(self, rate: float) -> Array:
        """Returns, for each sample, whether it is still for long enough to make a pause."""
        idle = np.zeros_like(self.has_tip)
        for start, stop in runs(self.still):
            # One sample is only a glimpse, however slow the clock.
            idle[start:stop] = stop - start >= max(2, SHORTEST_PAUSE * rate)
        return idle


def movement_rates(recording: Recording) -> dict[str, Array]:
    """Returns the rate of each measure of the instruments and the camera that can be known."""
    rates = {}
    if "tips" in recording.signals and recording.usable.any():
        rates["time_instruments_out_of_view"] = out_of_view(recording)
    if (camera := camera_speed(recording)) is not None:
        rates["camera_travel"] = camera
    if speeds := instrument_speeds(recording):
        rates |= {
            "instrument_travel": speeds.total,
            "instrument_travel_left": speeds.left.sum(1),
            "instrument_travel_right": speeds.right.sum(1),
            "idle_time": speeds.idle(recording.rate),
            "time_two_instruments_working": speeds.both_working,
        }
    return rates


def instrument_speeds(recording: Recording) -> SideSpeeds | None:
    """Returns the tips' speeds by side, or None if too few are known to stand for the rest."""
    if camera_speed(recording) is None:
        return None
    tips = Tips.of(recording.signals["tips"], recording.usable)
    found = ~np.isnan(tips.x)
    if not _mostly_known(tips.speed[found]):
        return None
    on_left = is_left(instrument_numbers(tips, recording.rate))
    left, right = np.zeros((2, *found.shape))
    for speeds, on_side in ((left, on_left), (right, found & ~on_left)):
        speeds[on_side] = _filled(tips.speed[on_side]) / _view_width(tips)
    return SideSpeeds(left, right, np.asarray(found.any(1)))


def camera_speed(recording: Recording) -> Array | None:
    """Returns the camera's speed at each sample, as for `instrument_speeds`."""
    if "tips" not in recording.signals or not recording.usable.any():
        return None
    tips = Tips.of(recording.signals["tips"], recording.usable)
    if not _mostly_known(speeds := tips.camera_speed[recording.usable]):
        return None
    return recording.on_clock(_filled(speeds) / _view_width(tips), 0)


def out_of_view(recording: Recording) -> Array:
    """Returns, for each sample, whether it counts and shows no instrument. It needs `tips`."""
    tips = Tips.of(recording.signals["tips"], recording.usable)
    bare = np.isnan(tips.x).all(1) & recording.usable
    if "tool" in recording.signals:
        bare &= _finest_grid(recording).mean(1) < LEAST_AREA
    return np.asarray(bare)


def mask_change(recording: Recording) -> Array:
    """Returns the share of the view that changed between instrument and not, at each sample.

    The camera's movement is part of it. It is NaN where the sample, or the one before it, does not
    count.
    """
    if "tool" not in recording.signals:
        return np.full(len(recording.usable), np.nan)
    cells = _finest_grid(recording)
    change = np.abs(np.diff(cells, axis=0, prepend=cells[:1])).mean(1)
    return np.where(recording.follows_usable, change, np.nan)


def _finest_grid(recording: Recording) -> Array:
    return recording.signals["tool"].select(grid_columns(max(GRIDS)))


def _view_width(tips: Tips) -> float:
    """Returns the case's usual width, as a shadow can narrow one sample's."""
    return float(np.nanmedian(tips.view_width))


def _mostly_known(speeds: Array) -> bool:
    return bool((~np.isnan(speeds)).sum() >= LEAST_KNOWN_SHARE * len(speeds))


def _filled(speeds: Array) -> Array:
    """Returns the speeds, with each unknown one drawn from its known neighbours, or 0 if none."""
    known = np.flatnonzero(~np.isnan(speeds))
    if not len(known):
        return np.zeros_like(speeds)
    return np.asarray(np.interp(np.arange(len(speeds)), known, speeds[known]))
