"""The colours of clothes, to tell people apart whose faces are not seen. They never leave memory."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from phenostream.capture.picture import Picture
from phenostream.perception.body.pose import Pose

_CROP_SIZE, _CROP_IN_CHESTS = 20, 1.2
_MIN_SAMPLES = 12
_LEVELS = np.linspace(0, 1, 6)  # of red, green and blue. A sample is shared between the two nearest.
_LEARNING_RATE = 0.1  # a tick: slow enough that a passer-by is refused before their colours are learned

# Likenesses. In the test clips, a person who is being followed stays over 0.65 to their running average.
# One who leaves is about 0.9 to how they came. Strangers reach about 0.85, and 1 if both wear plain black.
UNBROKEN, RECOGNISED = 0.6, 0.85

# The weights of the trunk's four corners at each of 12 by 6 points, which keep clear of its sides.
_DOWN, _ACROSS = (np.c_[1 - at, at] for at in (np.linspace(0.02, 0.9, 12), np.linspace(0.15, 0.85, 6)))


@dataclass(frozen=True)
class Clothes:
    """shares: a histogram of the colours on the trunk, which sums to 1."""

    shares: NDArray[np.float64]

    def likeness(self, other: "Clothes") -> float:
        """From 0, with no colour in common, to 1."""
        return float(np.sqrt(self.shares * other.shares).sum())

    @property
    def are_common(self) -> bool:
        """Whether they are black, grey or white, to within half a level, as so many people's are."""
        levels = np.indices((len(_LEVELS),) * 3).reshape(3, -1)
        return bool(np.ptp(levels @ self.shares.ravel()) < 0.5)

    def toward(self, other: "Clothes") -> "Clothes":
        return Clothes(self.shares + _LEARNING_RATE * (other.shares - self.shares))


def read_clothes(picture: Picture, pose: Pose) -> Clothes | None:
    """None if too little of the trunk is in the picture."""
    points = (_DOWN @ pose.trunk @ _ACROSS.T).ravel()
    x, y = points.real, points.imag
    points = points[(x >= 0) & (x < picture.width) & (y >= 0) & (y < picture.height)]
    if len(points) < _MIN_SAMPLES:
        return None
    view = replace(pose.chest, side=_CROP_IN_CHESTS * pose.chest.side)
    crop = np.empty((_CROP_SIZE, _CROP_SIZE, 3), np.float32)
    picture.crop(view, crop)
    across, _, origin = view.axes(_CROP_SIZE)
    column, row = ((points - origin) / across).view(np.float64).reshape(-1, 2).clip(0, _CROP_SIZE - 1).T
    colours = crop[row.astype(np.intp), column.astype(np.intp)]
    red, green, blue = np.maximum(0, 1 - np.abs(colours.T[:, :, None] - _LEVELS) / _LEVELS[1])
    return Clothes((red[:, :, None] * green[:, None]).T @ blue / len(points))
