"""Squares of the picture: faces, heads, and places that a network must not see."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phenostream.capture.picture import Picture, Region
from phenostream.perception.face.points import Box

SAME_HEAD = 0.6  # between centres, in sides
_CLEAR_OF = 0.8


def square_of(box: Box, picture: Picture) -> Region:
    left, top, width, height = box
    side = max(width * picture.width, height * picture.height)
    return Region((left + width / 2) * picture.width, (top + height / 2) * picture.height, side)


def sides_from(place: Region, other: Region) -> float:
    """The distance between their centres, in sides of `other`."""
    return math.hypot(place.x - other.x, place.y - other.y) / other.side


def to_hide(others: Sequence[Region], own: Region) -> list[Region]:
    """Other people's heads and chests, except where this head and its chest are.

    The network takes the clearest person in its square, and borrows a neighbour's limbs if it sees them.
    """
    chests = [
        chest
        for chest in map(_below, others)
        if min(sides_from(own, chest), sides_from(_below(own), chest)) > _CLEAR_OF
    ]
    return [head for head in others if sides_from(own, head) > SAME_HEAD] + chests


def crop_without(
    picture: Picture,
    view: Region,
    hidden: Sequence[Region],
    out: NDArray[np.float32],
    *,
    low: float = 0.0,
    repeat_edge: bool = False,
) -> None:
    """As `Picture.crop`, with the `hidden` places painted grey."""
    picture.crop(view, out, low=low, repeat_edge=repeat_edge)
    across, _, origin = view.axes(out.shape[1])
    for place in hidden:
        at, reach = (complex(place.x, place.y) - origin) / across, place.side / abs(across) / 2
        out[_around(at.imag, reach), _around(at.real, reach)] = (low + 1) / 2


def _below(head: Region) -> Region:
    return Region(head.x, head.y + head.side, head.side)


def _around(at: float, reach: float) -> slice:
    return slice(max(0, round(at - reach)), max(0, round(at + reach)))
