"""A turned and scaled rectangle from one channel of a frame."""

import math
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from PIL import Image

# From a crop's (x, y) to fractions of the frame: (a x + b y + c, d x + e y + f).
Affine: TypeAlias = tuple[float, float, float, float, float, float]
Shape: TypeAlias = tuple[int, int]  # rows and columns
Samples: TypeAlias = NDArray[np.uint8] | NDArray[np.uint16]

# Interpolating costs nine times as much as picking the nearest sample. Once a crop's pixel spans this many
# samples, the two give landmarks of a face in clear view within 0.7% of the eye distance.
_NEAREST_FROM_SPAN = 1.2


class Channel(NamedTuple):
    """samples: a view of the frame, with 8 or 10 bits. whole: the same, if Pillow can read it in place.
    rows, top: the frame's height and its top edge, in rows of `samples`. For a field neither need be whole.
    """

    samples: Samples
    whole: Image.Image | None
    black: int
    rows: float
    top: float

    def is_coarse_for(self, fractions: Affine) -> bool:
        return self._span(fractions) < _NEAREST_FROM_SPAN

    def warp(self, fractions: Affine, shape: Shape, *, smooth: bool, repeat_edge: bool) -> NDArray[np.uint8]:
        """Interpolated if `smooth`, and otherwise the nearest samples.

        Beyond the edge is black, unless `repeat_edge`.
        """
        if not repeat_edge:
            return self._on_black(fractions, shape, smooth)
        places = self._in_samples(fractions)
        nearest = self._nearest(places, shape)
        if not smooth:
            return nearest
        x, y = _grid(places, shape)
        inside = (
            (np.minimum(x, y) >= 0.5) & (x <= self.samples.shape[1] - 0.5) & (y <= len(self.samples) - 0.5)
        )
        return np.where(inside, self._on_black(fractions, shape, smooth), nearest)

    def _in_samples(self, fractions: Affine) -> Affine:
        width, height = self.samples.shape[1], self.rows
        a, b, c, d, e, f = fractions
        return a * width, b * width, c * width, d * height, e * height, f * height + self.top

    def _nearest(self, places: Affine, shape: Shape) -> NDArray[np.uint8]:
        """Pillow cannot repeat an edge. A flat view is quicker to take from than rows and columns."""
        (rows, columns), size = self.samples.shape, self.samples.itemsize
        down, across = (stride // size for stride in self.samples.strides)
        flat: NDArray[Any] = as_strided(
            self.samples, ((rows - 1) * down + (columns - 1) * across + 1,), (size,)
        )
        return _in_8_bits(flat.take(_offsets(places, shape, (rows, columns), down, across)))

    def _on_black(self, fractions: Affine, shape: Shape, smooth: bool) -> NDArray[np.uint8]:
        a, b, c, d, e, f = self._in_samples(fractions)
        image = self.whole
        if image is None:
            # Copy out only the window under the crop, and no more samples of it than the crop can show.
            step = 1 if smooth else max(1, int(self._span(fractions) / 2))
            rows, columns = _extent(d, e, f, shape, step), _extent(a, b, c, shape, step)
            window = self.samples[rows, columns]
            if window.size == 0:
                return np.full(shape, self.black, np.uint8)
            image = Image.fromarray(_in_8_bits(window))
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


def _in_8_bits(samples: Samples) -> NDArray[np.uint8]:
    return np.ascontiguousarray(
        np.minimum((samples + 2) >> 2, 255) if samples.itemsize > 1 else samples, np.uint8
    )


def _grid(places: Affine, shape: Shape) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The x and the y of each pixel's centre."""
    a, b, c, d, e, f = places
    down, across = (np.arange(0.5, count, dtype=np.float32) for count in shape)
    return (b * down + c)[:, None] + a * across, (e * down + f)[:, None] + d * across


@lru_cache(1)  # U and V ask the same
def _offsets(places: Affine, shape: Shape, limits: Shape, down: int, across: int) -> NDArray[np.int32]:
    x, y = _grid(places, shape)
    rows, columns = (
        each.clip(0, limit - 1, out=each).astype(np.int32) for each, limit in zip((y, x), limits, strict=True)
    )
    return rows * down + columns * across


def _extent(across: float, down: float, start: float, shape: Shape, step: int) -> slice:
    down, across = down * shape[0], across * shape[1]
    low = start + min(across, 0) + min(down, 0) - step
    high = start + max(across, 0) + max(down, 0) + step
    return slice(max(0, math.floor(low)), max(0, math.ceil(high)), step)
