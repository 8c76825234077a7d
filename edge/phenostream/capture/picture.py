"""A decoded frame, seen upright and with square pixels.

Perception needs a few small crops of each frame, so nothing is converted or turned in advance: one affine
map takes each crop straight from the decoder's planes.
"""

import cmath
import copy
import math
import struct
from dataclasses import dataclass

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from numpy.typing import NDArray

from phenostream.capture.channel import Affine
from phenostream.capture.planes import Planes


@dataclass(frozen=True)
class Region:
    """A square of the upright picture, in pixels, turned clockwise by `angle_rad` about its centre."""

    x: float
    y: float
    side: float
    angle_rad: float = 0.0
    mirrored: bool = False

    @property
    def is_upright(self) -> bool:
        """Whether no quarter turn would bring it nearer to upright."""
        return math.cos(self.angle_rad) > math.cos(math.pi / 4)

    def axes(self, size: int) -> tuple[complex, complex, complex]:
        """For a crop `size` pixels wide: a pixel's step across, its step down, and the origin, as x + iy."""
        step = cmath.rect(self.side / size, self.angle_rad)
        across, down = -step if self.mirrored else step, 1j * step
        return across, down, complex(self.x, self.y) - (across + down) * size / 2


def _display_turn(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to swap the axes, and then whether to flip left-right and top-bottom."""
    # `frame.side_data` makes a reference cycle, so frames would pile up between garbage collections.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return False, False, False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


class Picture:
    """Never changes, so any thread may read it. `width` and `height` are upright, in square pixels.

    first_field: 0 or 1; only the even or the odd rows of an interlaced frame are used.
    exact: crops are interpolated in full, which takes several times as long.
    """

    def __init__(
        self,
        frame: av.VideoFrame,
        *,
        pixel_aspect: float = 1.0,
        first_field: int = 0,
        exact: bool = False,
    ) -> None:
        self._planes = Planes(frame, first_field if frame.interlaced_frame else None)
        self._exact = exact
        self._swap, self._flip_x, self._flip_y = _display_turn(frame)
        width, height = max(1, round(frame.width * pixel_aspect)), frame.height
        self.width, self.height = (height, width) if self._swap else (width, height)

    def mirrored(self) -> "Picture":
        """Left for right, with no copy of the pixels."""
        mirror = copy.copy(self)
        mirror._flip_x = not self._flip_x
        return mirror

    def turned(self, clockwise_deg: int) -> "Picture":
        """By a multiple of 90 degrees, with no copy of the pixels."""
        picture = self
        for _ in range(clockwise_deg // 90 % 4):
            before, picture = picture, picture.resized(picture.height, picture.width)
            picture._swap, picture._flip_x, picture._flip_y = (
                not before._swap,
                not before._flip_y,
                before._flip_x,
            )
        return picture

    def resized(self, width: int, height: int) -> "Picture":
        """The same view, measured in other pixels. Crops keep all of the frame's detail."""
        resized = copy.copy(self)
        resized.width, resized.height = width, height
        return resized

    def to_rgb(self, longest_side: int | None = None) -> NDArray[np.uint8]:
        """The whole upright picture, (height, width, 3), no larger than `longest_side`."""
        scale = min(1.0, (longest_side or math.inf) / max(self.width, self.height))
        width, height = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        size = (height, width) if self._swap else (width, height)
        rgb = self._planes.whole(*size)
        rgb = rgb.swapaxes(0, 1) if self._swap else rgb
        return rgb[:: -1 if self._flip_y else 1, :: -1 if self._flip_x else 1].astype(np.uint8, order="C")

    def crop(
        self, region: Region, out: NDArray[np.float32], *, low: float = 0.0, repeat_edge: bool = False
    ) -> None:
        """Fill `out`, (rows, columns, 3), with the region's RGB from `low` to 1.

        The columns span the region, and the rows run down from its top.
        Beyond the edge is black, unless `repeat_edge`.
        """
        rows, columns, _ = out.shape
        rgb = self._planes.crop(
            self._to_frame(region, columns), (rows, columns), exact=self._exact, repeat_edge=repeat_edge
        )
        np.multiply(rgb, np.float32((1 - low) / 255), out=out)
        if low:
            out += low

    def _to_frame(self, region: Region, size: int) -> Affine:
        """From a crop's pixels to fractions of the frame as it was decoded."""
        across, down, origin = region.axes(size)
        x_scale, y_scale = (-1) ** self._flip_x / self.width, (-1) ** self._flip_y / self.height
        x = across.real * x_scale, down.real * x_scale, origin.real * x_scale + self._flip_x
        y = across.imag * y_scale, down.imag * y_scale, origin.imag * y_scale + self._flip_y
        return y + x if self._swap else x + y
