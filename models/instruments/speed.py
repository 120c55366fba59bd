"""Measures how fast each instrument's tip moves against the tissue, and how fast the camera does.

Samples lie seconds apart, so both are measured between a sample and a frame just beside it. The
tissue's movement in the picture is taken to be the camera's: a shift, a turn and a zoom.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from models.features.batch import Batch
from models.features.morphology import dilate, erode
from models.features.point_tracking import follow_points

GRID = 5  # tissue is followed at this many points a side
LEAST_SIMILARITY = 0.5
LEAST_TISSUE_POINTS = 5
FITTING_ROUNDS = 5
TOLERANCE = 0.003  # of the picture's width: a point further from the fit is tissue being pulled


class Speeds(NamedTuple):
    """In the original video's pixels a second, and NaN where the movement could not be followed."""

    tips: Tensor  # N x tips
    camera: Tensor  # N: of the tissue in the picture, averaged over the view


def measure_speeds(batch: Batch, masks: Tensor, tips: Tensor) -> Speeds:
    """`masks` cover each frame's crop. `tips` are shares of the whole frame, or NaN for none."""
    assert batch.neighbours
    first, second = _grey(batch.frames), _grey(batch.neighbours.frames)
    scaled_size = tips.new_tensor([first.shape[3], first.shape[2]])
    lit = batch.lit_in_frame(4).float()
    instrument = _on_whole_frame(masks, batch.boxes, lit.shape[2:])
    # The black border and the instruments do not move with the tissue.
    tissue = erode(lit) * (1 - dilate(instrument))

    grid = _grid_in(batch.boxes)
    of_tissue = follow_points(first, second, grid * scaled_size, tissue, torch.zeros_like(grid))

    # Complex numbers in the video's own pixels, so that one product both turns and zooms.
    sizes = batch.neighbours.original_sizes[:, None]

    def in_video(shares: Tensor) -> Tensor:
        return torch.view_as_complex((shares * sizes).contiguous())

    on_tissue = functional.grid_sample(tissue, 2 * grid[:, None] - 1, align_corners=False)[:, 0, 0]
    trusted = (of_tissue.similarity > LEAST_SIMILARITY) & (on_tissue > 0.5)
    shift, zoom = _fit_camera(
        in_video(grid), in_video(of_tissue.shifts / scaled_size), trusted, TOLERANCE * sizes[..., 0]
    )
    gaps = batch.neighbours.gaps.abs()
    seconds = torch.where((gaps > 0) & (trusted.sum(1) >= LEAST_TISSUE_POINTS), gaps, torch.nan)

    # An instrument that is held still moves with the tissue, so its tip is first sought there.
    tips_or_corner = tips.nan_to_num()
    with_tissue = shift + zoom * in_video(tips_or_corner)
    expected = torch.view_as_real(with_tissue) / sizes * scaled_size
    of_tips = follow_points(
        first, second, tips_or_corner * scaled_size, instrument * erode(lit), expected
    )
    against_tissue = in_video(of_tips.shifts / scaled_size) - with_tissue
    followed = (of_tips.similarity > LEAST_SIMILARITY) & ~tips[..., 0].isnan()
    tip_speeds = against_tissue.abs() / seconds[:, None]
    return Speeds(
        torch.where(followed, tip_speeds, torch.nan),
        (shift + zoom * in_video(grid)).abs().mean(1) / seconds,
    )


def _grey(frames: Tensor) -> Tensor:
    """The square root gives dark instruments and shadows as much say as lit tissue."""
    red, green, blue = frames.unbind(3)  # a sum over so short an axis is several times slower
    return ((red.float() + green + blue) / 765).sqrt()[:, None]


def _on_whole_frame(masks: Tensor, boxes: Tensor, shape: torch.Size) -> Tensor:
    """Places each crop's mask in its frame, at `shape`, with zeros around it."""
    corner, extent = boxes[:, None, None, :2], (boxes[:, 2:] - boxes[:, :2])[:, None, None]
    down, across = ((torch.arange(n, device=masks.device) + 0.5) / n for n in shape)
    places = torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)
    return functional.grid_sample(masks, 2 * (places - corner) / extent - 1, align_corners=False)


def _grid_in(boxes: Tensor) -> Tensor:
    """Returns N x points x 2 places, spread evenly inside each box, as shares of the frame."""
    steps = torch.arange(1, GRID + 1, device=boxes.device) / (GRID + 1)
    return torch.lerp(boxes[:, None, :2], boxes[:, None, 2:], torch.cartesian_prod(steps, steps))


def _fit_camera(
    places: Tensor, shifts: Tensor, trusted: Tensor, tolerance: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns `shift` and `zoom` such that most trusted points move by `shift + zoom * place`.

    It starts from the median shift, and gives a point less weight the further it is from the fit.
    """
    parts = torch.where(trusted[..., None], torch.view_as_real(shifts), torch.nan)
    shift = torch.view_as_complex(parts.nanmedian(1, keepdim=True).values.nan_to_num())
    zoom = torch.zeros_like(shift)
    for _ in range(FITTING_ROUNDS):
        misfit = (shifts - shift - zoom * places).abs()
        weights = trusted / (1 + (misfit / tolerance) ** 2) + 1e-12
        weights = weights / weights.sum(1, keepdim=True)
        middle = (weights * places).sum(1, keepdim=True)
        spread = (weights * (places - middle).abs() ** 2).sum(1, keepdim=True)
        zoom = (weights * shifts * (places - middle).conj()).sum(1, keepdim=True) / (spread + 1)
        shift = (weights * shifts).sum(1, keepdim=True) - zoom * middle
    return shift, zoom
