"""Rectangles within the landmark network's square."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

CELLS = 16  # along a side of the square: the stride of the layers that are run on windows

Scalar = TypeVar("Scalar", bound=np.generic)


class Window(NamedTuple):
    """In cells. It is never empty."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, points: Iterable[complex], border: float) -> "Window":
        """points: x + iy, in cells."""
        xs, ys = zip(*((point.real, point.imag) for point in points), strict=True)
        top, left = (min(max(0, math.floor(min(each) - border)), CELLS - 1) for each in (ys, xs))
        bottom, right = (min(math.ceil(max(each) + border), CELLS) for each in (ys, xs))
        return cls(top, left, max(top + 1, bottom), max(left + 1, right))

    @property
    def corners(self) -> tuple[complex, complex]:
        return complex(self.left, self.top), complex(self.right, self.bottom)

    @property
    def share(self) -> float:
        """Of the square's area."""
        return (self.bottom - self.top) * (self.right - self.left) / CELLS**2

    def joined(self, other: "Window") -> "Window":
        return Window.around((*self.corners, *other.corners), 0)

    def of(self, square: NDArray[Scalar]) -> NDArray[Scalar]:
        """A view of this part of an array that spans the square, at any resolution."""
        scale = len(square) // CELLS
        return square[self.top * scale : self.bottom * scale, self.left * scale : self.right * scale]


WHOLE = Window(0, 0, CELLS, CELLS)
