"""Runs BlazePose's landmark network, sparing it the parts of its square that it has already seen.

The network wants room for a whole body at any angle, so most of its square is background, or black beyond the
picture's edge. Its first and middle layers take two thirds of its time and only look nearby. They are run on
a window that holds the person and everything that has changed. The last layers always see the whole square.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from phenostream.capture.picture import Picture, Region
from phenostream.perception.body import heat
from phenostream.perception.body.layers import LocalLayers, Map, Work
from phenostream.perception.body.places import crop_without
from phenostream.perception.body.window import CELLS, WHOLE, Window
from phenostream.perception.face.network import Network

SIZE = 256

# In cells: around the picture, around what may have changed in it, and what the middle layers need besides.
_BLACK_BORDER, _BORDER, _MIDDLE_BORDER = 2, 1, 1

_WORTH_UP_TO = 0.7  # of the square's area, since each new window costs a second run
_ROOMY = 1.5  # for that reason a window is kept unless it is this many times too large
_PATIENCE_TICKS = 30  # a window only grows, and after this long shrinks by a fresh look
_WINDOWS_KEPT = 4

# A large change reaches beyond any window. If that were ignored, someone who vanishes would leave a ghost.
_MAX_SPILL = 0.1

# A wrist covers a sample or more of the thumbnail. Four are averaged, so that a sensor's noise is no change.
_THUMBNAIL_SIZE, _CHANGE = 64, 0.08


@dataclass(frozen=True, eq=False)
class Sight:
    """What the network has made of a square, in `ticks` pictures running.

    thumbnail: of the first picture. refreshed: all that has been read from later ones.
    outset: the middle features when they were last worked out in full. shown: all that was not black since.
    """

    region: Region
    ticks: int
    thumbnail: Map
    refreshed: Window | None
    first: Work
    middle: Work
    outset: Map
    shown: Window


class Landmarker:
    """The `hidden` places are painted over."""

    def __init__(self) -> None:
        self._first = LocalLayers("pose_first_layers", features=2)  # and then the fine heat
        self._middle = LocalLayers("pose_middle_layers", features=1)
        self._last = Network("pose_last_layers")
        black = self._first.whole(np.zeros((SIZE, SIZE, 3), np.float32))
        self._black = lru_cache(_WINDOWS_KEPT)(partial(self._first.ready_for, black))

    def look(
        self, picture: Picture, region: Region, hidden: Sequence[Region], earlier: Sight | None = None
    ) -> Sight:
        """Reads all of the picture that is in the square. An `earlier` sight can spare some of the black."""
        window = _if_worthwhile(_picture_window(picture, region))
        first = self._first.changed(self._black(window), window, _pixels(picture, region, window, hidden))
        sight = partial(Sight, region, 1, _thumbnail(picture, region, hidden), None, first)
        shown = window.joined(earlier.shown) if earlier else WHOLE
        snug = shown.share <= _ROOMY * window.share and _for_middle(shown).share <= _WORTH_UP_TO
        if earlier and snug and (middle := self._middle_after(earlier, shown, first)):
            return sight(middle, earlier.outset, shown)
        middle = self._middle.whole(first.features[-1])
        return sight(middle, middle.features[0], window)

    def look_again(
        self, picture: Picture, last: Sight, hidden: Sequence[Region], joints: NDArray[np.complex128]
    ) -> Sight | None:
        """At the same square, unless a fresh look is needed. `joints`: where the person was, in pixels."""
        in_picture = joints.real.clip(0, picture.width) + 1j * joints.imag.clip(0, picture.height)
        person = Window.around(_in_cells(in_picture, last.region), _BORDER)
        if last.ticks >= _PATIENCE_TICKS and last.first.window.share > _ROOMY * person.share:
            return None
        changes = _changes(last.thumbnail, _thumbnail(picture, last.region, hidden))
        refreshed = person.joined(changes or person).joined(last.refreshed or person)
        window = _fitting(refreshed, last.first)
        first = self._first.changed(last.first, window, _pixels(picture, last.region, window, hidden))
        if (middle := self._middle_after(last, window, first)) is None:
            return None
        return replace(last, ticks=last.ticks + 1, refreshed=refreshed, first=first, middle=middle)

    def _middle_after(self, last: Sight, changed: Window, first: Work) -> Work | None:
        """Where only that window of the first layers' features has changed. None if that reaches too far."""
        wider = _fitting(_for_middle(changed), last.middle)
        middle = self._middle.changed(last.middle, wider, wider.of(first.features[-1]))
        return middle if _spill(changed, last.outset, middle.features[0]) <= _MAX_SPILL else None

    def read(self, sight: Sight) -> tuple[NDArray[np.complex128], NDArray[np.float32], float]:
        """The landmarks as x + iy in the picture's pixels, the log-odds that each shows, and the presence."""
        values, presence, coarse = self._last.run([sight.first.features[0], *sight.middle.features])
        landmarks = values.reshape(-1, 5)
        coarse = coarse.reshape(heat.SIDE // 2, heat.SIDE // 2, -1)
        maps = heat.Heat(sight.first.alone[-1], sight.first.window, coarse)
        across, down, origin = sight.region.axes(heat.SIDE)
        points = maps.refined(landmarks[:, :2] * (heat.SIDE / SIZE)) @ np.array([across, down]) + origin
        return points, landmarks[:, 3], presence.item()


def _if_worthwhile(window: Window) -> Window:
    return window if window.share <= _WORTH_UP_TO else WHOLE


def _for_middle(window: Window) -> Window:
    return Window.around(window.corners, _MIDDLE_BORDER)


def _fitting(needed: Window, work: Work) -> Window:
    ready = work.window
    keep = ready.joined(needed) == ready and ready.share <= _ROOMY * needed.share
    return ready if keep else _if_worthwhile(needed)


def _in_cells(points: NDArray[np.complex128], region: Region) -> list[complex]:
    across, _, origin = region.axes(CELLS)
    return list(((points - origin) / across).tolist())


def _picture_window(picture: Picture, region: Region) -> Window:
    corners = np.array([complex(x, y) for x in (0, picture.width) for y in (0, picture.height)])
    return Window.around(_in_cells(corners, region), _BLACK_BORDER)


def _changes(thumbnail: Map, later: Map) -> Window | None:
    rows, columns, _ = (np.abs(later - thumbnail) > _CHANGE).nonzero()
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
    crop_without(picture, region, hidden, samples)
    pairs = samples[::2] + samples[1::2]
    return np.asarray((pairs[:, ::2] + pairs[:, 1::2]) / 4, np.float32)


def _pixels(picture: Picture, region: Region, window: Window, hidden: Sequence[Region]) -> Map:
    rows, columns = window.bottom - window.top, window.right - window.left
    across, down, origin = region.axes(CELLS)
    centre = origin + (window.left + columns / 2) * across + (window.top + columns / 2) * down
    pixels = np.empty((rows * SIZE // CELLS, columns * SIZE // CELLS, 3), np.float32)
    view = Region(centre.real, centre.imag, columns * abs(across), region.angle_rad)
    crop_without(picture, view, hidden, pixels)
    return pixels
