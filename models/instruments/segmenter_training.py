"""Trains the tool segmenter in the manner of AGSD (Liu et al., MICCAI 2020).

Cues mark confident tool and background pixels, the network learns from those anchors alone, and
a diffusion loss keeps the features of tool, and of background, alike between neighbouring frames.
Where a frame has a mask, the mask takes the anchors' place.
"""

import torch
from torch import Tensor
from torch.nn import functional

from models.instruments.cue_segmenter import CueSegmenter, ToolFrames
from models.instruments.network import SegmenterNetwork
from models.progress import Progress, ignore_progress

LEAST_FRAMES = 32
STEPS, STEPS_WITH_MASKS, PAIRS = 300, 1200, 6  # a step learns from `PAIRS` pairs of frames
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.05
OBJECTNESS_PENALTY = 4.0  # times the features' mean variance, so only their main directions count
OBJECTNESS_ROUNDS = 10
TOOL_ABOVE, BACKGROUND_BELOW = 0.62, 0.42  # a pixel whose cues lie between these is no anchor
DIFFUSION, DIFFUSION_MARGIN = 0.1, 0.5  # the diffusion loss's weight, and its hinge's margin
COLOUR_JITTER = 0.08
UNMASKED_WEIGHT = 0.03  # of anchors, once there are masks to learn from


def objectness(frames: ToolFrames) -> Tensor:
    """Returns how much each pixel looks, to the backbone, like those that the colour cue found.

    A linear model of the patches is fitted to the cue. As it is heavily penalised, it cannot follow
    the cue's mistakes, and so corrects them.
    """
    patches = frames.patches.permute(0, 2, 3, 1)
    rows = patches.flatten(0, 2).to(torch.float32, copy=True)
    rows -= rows.mean(0)
    covariance = rows.T @ rows / len(rows)
    penalty = OBJECTNESS_PENALTY * covariance.diagonal().mean()
    factor = torch.linalg.cholesky(
        covariance + penalty * torch.eye(len(covariance), device=rows.device)
    )
    marked = functional.adaptive_avg_pool2d(frames.cues, patches.shape[1]).flatten()
    share = marked.mean().clamp(0.01, 0.5)
    for _ in range(OBJECTNESS_ROUNDS):
        scores = rows @ torch.cholesky_solve((rows.T @ marked)[:, None] / len(rows), factor)[:, 0]
        # As many patches are tool as the cue found, but not the same ones.
        threshold = scores.kthvalue(int((1 - share) * len(scores))).values
        scores = (scores - threshold) / scores.std().clamp(min=1e-9)
        marked = (marked + torch.sigmoid(4 * scores)) / 2
    maps = scores.view(len(frames), 1, *patches.shape[1:3])
    return torch.sigmoid(2 * functional.interpolate(maps, frames.images.shape[2:], mode="bilinear"))


def anchors(frames: ToolFrames) -> tuple[Tensor, Tensor]:
    """Returns each pixel's likely class, and whether that is sure enough to learn from."""
    agreement = (0.7 * objectness(frames) + 0.3 * frames.cues) * frames.lit
    tool = agreement > TOOL_ABOVE
    return tool.float(), (tool | (agreement < BACKGROUND_BELOW)).float()


def train_segmenter(
    frames: ToolFrames,
    masks: dict[int, Tensor],
    fine: bool = False,
    seed: int = 0,
    on_progress: Progress = ignore_progress,
) -> CueSegmenter:
    """Returns a segmenter trained on the frames' anchors, and on their masks where given.

    `frames` are in order of time. `masks` are by the frame's index, and have its image's size.
    """
    torch.manual_seed(seed)
    targets, weights = anchors(frames)
    if masks:
        weights *= UNMASKED_WEIGHT
        masked = torch.tensor(list(masks))
        targets[masked] = torch.stack(list(masks.values())).to(targets)
        weights[masked] = 1.0
    steps = STEPS_WITH_MASKS if masks else STEPS
    network = SegmenterNetwork(frames.patches.shape[1]).to(frames.images.device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps)
    sampling_weights = weights.mean((1, 2, 3)).cpu() + 1e-6  # so that a few masks are seen often
    for step in range(steps):
        first = torch.multinomial(sampling_weights, PAIRS, replacement=True)
        chosen = torch.cat([first, (first - 1).abs()])
        batch = frames[chosen]
        tints = 1 + COLOUR_JITTER * torch.randn_like(batch.images[:, :, :1, :1])
        maps = batch.patches, batch.images * tints, batch.cues, targets[chosen], weights[chosen]
        # Mirrored patch features are close to those of the mirrored frame, and cost no new pass.
        mirrored = [(), (2,), (3,), (2, 3)][step % 4]
        patches, images, cues, batch_targets, batch_weights = (
            tensor.flip(mirrored) for tensor in maps
        )
        logits = network(patches, images, cues)
        loss = _anchor_loss(logits, batch_targets, batch_weights)
        optimiser.zero_grad()
        (loss + DIFFUSION * _diffusion_loss(logits.sigmoid(), patches.float())).backward()
        optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    return CueSegmenter(network, fine)


def _anchor_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Returns the weighted cross-entropy plus the Dice loss."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
    predicted = logits.sigmoid()
    dice = 2 * (predicted * targets * weights).sum() / (((predicted + targets) * weights).sum() + 1)
    return entropy / weights.sum().clamp(min=1) + 1 - dice


def _diffusion_loss(predicted: Tensor, patches: Tensor) -> Tensor:
    """Returns a hinge loss on the features of tool and background in pairs of frames.

    Each should be more like itself in the neighbouring frame than like the other in its own. The
    batch's first half pairs with its second.
    """
    predicted = functional.adaptive_avg_pool2d(predicted, patches.shape[2])
    patches = patches - patches.mean((0, 2, 3), keepdim=True)
    tool, background = (
        functional.normalize((patches * part).sum((2, 3)), dim=1).chunk(2)
        for part in (predicted, 1 - predicted)
    )
    within_frames = sum((t * b).sum(1) for t, b in zip(tool, background, strict=True)) / 2
    between_frames = torch.stack([(first * second).sum(1) for first, second in (tool, background)])
    return (within_frames - between_frames + DIFFUSION_MARGIN).relu().mean()
