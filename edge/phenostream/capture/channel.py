"""A turned and scaled rectangle from one channel of a frame."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# From a crop's (x, y) to fractions of the frame: (a x + b y + c, d x + e y + f).
Affine: TypeAlias = tuple[float, float, float, float, float, float]
Shape: TypeAlias = tuple[int, int]  # rows and columns

# Interpolating costs nine times as much as picking the nearest sample. Once a crop's pixel spans this many
# samples, the two give landmarks of a face in clear view within 0.7% of the eye distance.
_NEAREST_FROM_SPAN = 1.2


class Channel(NamedTuple):
    """samples: a view of the frame, with 8 or 10 bits. whole: the same, if Pillow can read it in place.
    rows, top: the frame's height and its top edge, in rows of `samples`. For a field neither need be whole.
    """

    samples: NDArray[np.uint8] | NDArray[np.uint16]
    whole: Image.Image | None
    black: int
    rows: float
    top: float

    def is_coarse_for(self, fractions: Affine) -> bool:
        return self._span(fractions) < _NEAREST_FROM_SPAN

    def warp(self, fractions: Affine, shape: Shape, *, smooth: bool) -> NDArray[np.uint8]:
        """Interpolated if `smooth`, and otherwise the nearest samples."""
        width, height = self.samples.shape[1], self.rows
        a, b, c, d, e, f = fractions
        a, b, c, d, e, f = a * width, b * width, c * width, d * height, e * height, f * height + self.top
        image = self.whole
        if image is None:
            # Copy out only the window under the crop, and no more samples of it than the crop can show.
            step = 1 if smooth else max(1, int(self._span(fractions) / 2))
            rows, columns = _extent(d, e, f, shape, step), _extent(a, b, c, shape, step)
            window = self.samples[rows, columns]
            if window.size == 0:
                return np.full(shape, self.black, np.uint8)
            if window.itemsize > 1:
                window = np.minimum((window + 2) >> 2, 255)
            image = Image.fromarray(window.astype(np.uint8))
            c, f = c - columns.start + (step - 1) / 2, f - rows.start + (step - 1) / 2
            a, b, c, d, e, f = (value / step for value in (a, b, c, d, e, f))
        resample = Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST
        warped = image.transform(
            shape[::-1], Image.Transform.AFFINE, (a, b, c, d, e, f), resample, 1, self.black
        )
        return np.ndarray(shape, np.uint8, warped.tobytes())

    def _span(self, fractions: Affine) -> float:
        """How many samples a pixel of the crop spans, in the direction that has fewer."""
        a, b, _, d, e, _ = fractions
        return min(math.hypot(a, b) * self.samples.shape[1], math.hypot(d, e) * self.rows)


def _extent(across: float, down: float, start: float, shape: Shape, step: int) -> slice:
    down, across = down * shape[0], across * shape[1]
    low = start + min(across, 0) + min(down, 0) - step
    high = start + max(across, 0) + max(down, 0) + step
    return slice(max(0, math.floor(low)), max(0, math.ceil(high)), step)
