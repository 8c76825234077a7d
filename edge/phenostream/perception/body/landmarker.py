"""Runs BlazePose's landmark network, sparing it the parts of its square that it has already seen.

The network wants room for a whole body at any angle, so most of its square is background, or lies beyond the
picture's edge. Its first and middle layers take two thirds of its time and only look nearby. They are run on
a window that holds the person and everything that has changed. The last layers always see the whole square.

Beyond the edge, the edge is repeated, as in MediaPipe. On black the network squeezes a body that is cut off
into the picture, and invents limbs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from phenostream.capture.picture import Picture, Region
from phenostream.perception.body import heat
from phenostream.perception.body.layers import LocalLayers, Map, Work
from phenostream.perception.body.places import crop_without
from phenostream.perception.body.window import CELLS, WHOLE, Window
from phenostream.perception.face.network import Network

SIZE = 256

# In cells: around what may have changed, and what the middle layers need besides.
_BORDER, _MIDDLE_BORDER = 1, 1

_WORTH_UP_TO = 0.7  # of the square's area, since each new window costs a second run
_ROOMY = 1.5  # for that reason a window is kept unless it is this many times too large
_PATIENCE_TICKS = 30  # a window only grows, and after this long shrinks by a fresh look

# A large change reaches beyond any window. If that were ignored, someone who vanishes would leave a ghost.
_MAX_SPILL = 0.1

# A wrist covers a sample or more of the thumbnail. Four are averaged, so that a sensor's noise is no change.
_THUMBNAIL_SIZE, _CHANGE = 64, 0.08

# A repeated edge tells nothing of the person, and would widen the window with each stir of a shoulder.
_CHANGE_BEYOND_EDGE = 0.25


@dataclass(frozen=True, eq=False)
class Sight:
    """What the network has made of a square, in `ticks` pictures running.

    thumbnail: of the first picture. refreshed: all that has been read from later ones.
    outset: the middle features of the first picture.
    """

    region: Region
    ticks: int
    thumbnail: Map
    refreshed: Window | None
    first: Work
    middle: Work
    outset: Map


class Landmarker:
    """The `hidden` places are painted over."""

    def __init__(self) -> None:
        self._first = LocalLayers("pose_first_layers", features=2)  # and then the fine heat
        self._middle = LocalLayers("pose_middle_layers", features=1)
        self._last = Network("pose_last_layers")

    def look(self, picture: Picture, region: Region, hidden: Sequence[Region]) -> Sight:
        """Reads all of the square."""
        first = self._first.whole(_pixels(picture, region, WHOLE, hidden))
        middle = self._middle.whole(first.features[-1])
        return Sight(region, 1, _thumbnail(picture, region, hidden), None, first, middle, middle.features[0])

    def look_again(
        self, picture: Picture, last: Sight, hidden: Sequence[Region], joints: NDArray[np.complex128]
    ) -> Sight | None:
        """At the same square, unless a fresh look is needed. `joints`: where the person was, in pixels."""
        person = Window.around(_in_cells(_kept_in(picture, joints), last.region), _BORDER)
        if last.ticks >= _PATIENCE_TICKS and last.first.window.share > _ROOMY * person.share:
            return None
        changes = _changes(picture, last, hidden)
        refreshed = person.joined(changes or person).joined(last.refreshed or person)
        window = _fitting(refreshed, last.first)
        first = self._first.changed(last.first, window, _pixels(picture, last.region, window, hidden))
        wider = _fitting(Window.around(window.corners, _MIDDLE_BORDER), last.middle)
        middle = self._middle.changed(last.middle, wider, wider.of(first.features[-1]))
        if _spill(window, last.outset, middle.features[0]) > _MAX_SPILL:
            return None
        return replace(last, ticks=last.ticks + 1, refreshed=refreshed, first=first, middle=middle)

    def read(self, sight: Sight) -> tuple[NDArray[np.complex128], NDArray[np.float32], float]:
        """The landmarks as x + iy in the picture's pixels, the log-odds that each shows, and the presence."""
        values, presence, coarse = self._last.run([sight.first.features[0], *sight.middle.features])
        landmarks = values.reshape(-1, 5)
        coarse = coarse.reshape(heat.SIDE // 2, heat.SIDE // 2, -1)
        maps = heat.Heat(sight.first.alone[-1], sight.first.window, coarse)
        across, down, origin = sight.region.axes(heat.SIDE)
        points = maps.refined(landmarks[:, :2] * (heat.SIDE / SIZE)) @ np.array([across, down]) + origin
        return points, landmarks[:, 3], presence.item()


def _fitting(needed: Window, work: Work) -> Window:
    ready = work.window
    if ready.joined(needed) == ready and ready.share <= _ROOMY * needed.share:
        return ready
    return needed if needed.share <= _WORTH_UP_TO else WHOLE


def _kept_in(picture: Picture, points: NDArray[np.complex128]) -> NDArray[np.complex128]:
    return np.asarray(points.real.clip(0, picture.width) + 1j * points.imag.clip(0, picture.height))


def _in_cells(points: NDArray[np.complex128], region: Region) -> list[complex]:
    across, _, origin = region.axes(CELLS)
    return list(((points - origin) / across).tolist())


def _changes(picture: Picture, last: Sight, hidden: Sequence[Region]) -> Window | None:
    thumbnail = _thumbnail(picture, last.region, hidden)
    across, down, origin = last.region.axes(len(thumbnail))
    steps = np.arange(0.5, len(thumbnail))
    places = origin + steps * across + steps[:, None] * down
    least = np.where(np.abs(places - _kept_in(picture, places)) < abs(across), _CHANGE, _CHANGE_BEYOND_EDGE)
    rows, columns, _ = (np.abs(thumbnail - last.thumbnail) > least[..., None]).nonzero()
    if not len(rows):
        return None
    ends = complex(columns.min(), rows[0]), complex(columns.max() + 1, rows[-1] + 1)
    return Window.around((end * CELLS / len(thumbnail) for end in ends), _BORDER)


def _spill(window: Window, outset: Map, features: Map) -> float:
    """How much the features have changed just outside the window, as a share of their usual size."""
    ring = np.zeros((CELLS, CELLS), bool)
    Window.around(window.corners, 1).of(ring)[:] = True
    window.of(ring)[:] = False
    change = features[ring] - outset[ring]
    return math.sqrt(np.vdot(change, change) / max(1, change.size) / np.square(outset).mean())


def _thumbnail(picture: Picture, region: Region, hidden: Sequence[Region]) -> Map:
    samples = np.empty((_THUMBNAIL_SIZE, _THUMBNAIL_SIZE, 3), np.float32)
    crop_without(picture, region, hidden, samples, repeat_edge=True)
    pairs = samples[::2] + samples[1::2]
    return np.asarray((pairs[:, ::2] + pairs[:, 1::2]) / 4, np.float32)


def _pixels(picture: Picture, region: Region, window: Window, hidden: Sequence[Region]) -> Map:
    rows, columns = window.bottom - window.top, window.right - window.left
    across, down, origin = region.axes(CELLS)
    centre = origin + (window.left + columns / 2) * across + (window.top + columns / 2) * down
    pixels = np.empty((rows * SIZE // CELLS, columns * SIZE // CELLS, 3), np.float32)
    view = Region(centre.real, centre.imag, columns * abs(across), region.angle_rad)
    crop_without(picture, view, hidden, pixels, repeat_edge=True)
    return pixels
