"""Drawn hands, real enough for the pose estimator, and a real face."""

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data

from models.behaviour.skeletons import HAND_BONES

SKIN, BLUE_GLOVE = (225, 170, 140), (90, 140, 220)
# A right hand from its back, fingers up, in metres.
RIGHT_HAND = 0.001 * np.array(
    [
        *[(0, 0, 0), (-25, -18, 4), (-48, -40, 8), (-66, -62, 10), (-82, -80, 12)],
        *[(-28, -88, 0), (-38, -126, 2), (-43, -150, 5), (-47, -172, 8)],
        *[(-4, -92, 0), (-5, -135, 2), (-6, -162, 5), (-7, -186, 8)],
        *[(18, -86, 0), (25, -125, 2), (30, -150, 5), (34, -173, 8)],
        *[(37, -74, 0), (52, -103, 2), (61, -121, 5), (69, -139, 8)],
    ]
)


def table(size=(640, 480)):
    grain = cv2.resize(
        np.random.default_rng(0).random((24, 32)), size, interpolation=cv2.INTER_CUBIC
    )
    return np.dstack([60 + 40 * grain] * 3).astype(np.uint8)


def with_hand(image, pixels, colour=SKIN):
    """Rounded by shading: darker towards its outline."""
    palm, mask = np.linalg.norm(pixels[9] - pixels[0]), np.zeros(image.shape[:2], np.uint8)
    points = pixels.round().astype(np.int32)
    for bone in HAND_BONES:
        cv2.line(mask, *points[list(bone)].tolist(), 255, round(palm * 0.21))
    cv2.fillPoly(mask, [points[[0, 1, 2, 5, 9, 13, 17]]], 255)
    heel, elbow = (2 * points[0] + points[13]) // 3, 3 * points[0] - 2 * points[9]
    cv2.line(mask, heel.tolist(), elbow.tolist(), 255, round(palm * 0.62))
    depth = (cv2.distanceTransform(mask, cv2.DIST_L2, 3) / (0.12 * palm)).clip(0, 1)[..., None]
    drawn = np.where(depth > 0, colour * (0.55 + 0.45 * np.sqrt(depth)), image)
    return cv2.GaussianBlur(drawn.astype(np.uint8), (3, 3), 0)


def portrait():
    """Grace Hopper, by the US Navy, as Matplotlib ships it. Her face is at FACE."""
    return cv2.imread(
        str(get_sample_data("grace_hopper.jpg", asfileobj=False)), cv2.IMREAD_COLOR_RGB
    )


FACE = np.s_[130:320, 180:345]
