"""The landmark network's heat maps, which place a joint more finely than its own answer does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phenostream.perception.body.layers import Map
from phenostream.perception.body.window import CELLS, Window

SIDE = 64

# As in MediaPipe, a joint moves to the centre of the 7 by 7 places of its heat map around it, if one is hot.
_AROUND, _HOT = np.arange(-3, 4), 0.5
_UNDER = np.arange(5)  # coarse places that those seven are made from

# (SIDE, SIDE / 2): bilinear enlargement along one axis.
_ENLARGING = np.maximum(
    0, 1 - np.abs((np.arange(SIDE)[:, None] / 2 - 0.25).clip(0, SIDE / 2 - 1) - np.arange(SIDE // 2))
).astype(np.float32)


@dataclass(frozen=True)
class Heat:
    """Log-odds, with a channel for each joint. They are the sum of two parts, and are added only where read.

    fine: over `window` of the square. coarse: over all of it, at half the resolution.
    """

    fine: Map
    window: Window
    coarse: Map

    def refined(self, points: NDArray[np.float32]) -> NDArray[np.float64]:
        """points: (n, 2), x and y from 0 to SIDE. Those outside the window stay where they are."""
        corner = np.array([[self.window.left], [self.window.top]]) * (SIDE // CELLS)
        near = points.astype(np.intp)[:, :, None] + _AROUND
        kept = np.minimum(np.maximum(near, corner), corner + np.array(self.fine.shape[1::-1])[:, None] - 1)
        under = np.minimum(np.maximum(kept[..., :1] - 1, 0) // 2, SIDE // 2 - len(_UNDER)) + _UNDER
        across, down = _ENLARGING[kept[..., None], under[:, :, None]].swapaxes(0, 1)
        odds = _patches(self.fine, kept - corner) + down @ _patches(self.coarse, under) @ across.mT
        inside = kept == near
        weights = (0.5 + 0.5 * np.tanh(odds / 2)) * (inside[:, 1, :, None] & inside[:, 0, None, :])
        by_column, by_row = weights.sum(axis=1), weights.sum(axis=2)
        sums = np.vecdot(np.stack([by_column, by_row], axis=1), near)
        peaked = (weights.max(axis=(1, 2)) >= _HOT) & inside[:, :, len(_AROUND) // 2].all(axis=1)
        return np.where(peaked[:, None], sums / np.maximum(by_row.sum(axis=1), _HOT)[:, None], points)


def _patches(maps: Map, places: NDArray[np.intp]) -> NDArray[np.float32]:
    """places: (n, 2, k), the columns and the rows to take from each channel. (n, k, k)."""
    return maps[places[:, 1, :, None], places[:, 0, None, :], np.arange(len(places))[:, None, None]]
