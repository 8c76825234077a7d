"""The 33 joints of the person in a square of the picture."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phenostream.capture.picture import Picture, Region
from phenostream.perception.body.hold import Hold
from phenostream.perception.body.landmarker import Landmarker, Sight
from phenostream.perception.body.places import SAME_HEAD, sides_from
from phenostream.skeleton import JOINTS

PRESENT = 0.5  # MediaPipe's threshold

_EYES_AND_EARS = [JOINTS.index(f"{side}_{part}") for part in ("eye", "ear") for side in ("left", "right")]
_TRUNK = [JOINTS.index(f"{side}_{part}") for part in ("shoulder", "hip") for side in ("left", "right")]
_LEGS = [[JOINTS.index(f"{side}_{part}") for part in ("hip", "knee", "ankle")] for side in ("left", "right")]

# After the joints, the network gives the middle of the hips and a point over the head, for the next crop.
_HIPS, _CROWN = len(JOINTS), len(JOINTS) + 1
_MARGIN = 1.25  # as the network was trained
_HEAD_IN_REGIONS = 0.13
_APART = 0.15  # two people's hips, in regions: less than the width of the shoulders


@dataclass(frozen=True, eq=False)
class Pose:
    """joints: (33,), x + iy in the picture's pixels. visibility: (33,), log-odds.
    presence: the network's probability that this is a body. region: the square that fits this body.
    hold: the work that gave the joints, for the next tick to build on.
    """

    joints: NDArray[np.complex128]
    visibility: NDArray[np.float32]
    presence: float
    region: Region
    hold: Hold | None = None

    @cached_property
    def head(self) -> Region:
        middle = complex(self.joints[_EYES_AND_EARS].mean())
        return Region(middle.real, middle.imag, _HEAD_IN_REGIONS * self.region.side)

    @property
    def trunk(self) -> NDArray[np.complex128]:
        """(2, 2): the shoulders, then the hips."""
        return self.joints[_TRUNK].reshape(2, 2)

    @property
    def neck(self) -> complex:
        return complex(self.trunk[0].mean())

    @cached_property
    def chest(self) -> Region:
        """The square on the line from the shoulders to the hips."""
        shoulders, hips = self.trunk.mean(axis=1).tolist()
        middle = (shoulders + hips) / 2
        return Region(middle.real, middle.imag, max(1.0, abs(hips - shoulders)))

    def has_head_at(self, place: Region) -> bool:
        """Whether a face or a head is this body's."""
        return sides_from(self.head, place) < SAME_HEAD

    def has_legs_at(self, place: Region) -> bool:
        """Whether the middle of that place is within half a head of a thigh or a shin."""
        legs = self.joints[_LEGS]
        along = np.linspace(legs[:, :-1], legs[:, 1:], 9)
        return bool(np.abs(along - complex(place.x, place.y)).min() < self.head.side / 2)

    def stands_apart(self, region: Region) -> bool:
        """Whether that body's square is another person's, and not a second guess at this one."""
        return sides_from(region, self.region) > _APART

    def fractions(self, picture: Picture) -> NDArray[np.float64]:
        """(33, 2): x and y. NaN for a joint that is hidden or outside the picture."""
        points = self.joints.view(np.float64).reshape(-1, 2) / (picture.width, picture.height)
        shown = (self.visibility > 0) & ((points >= 0) & (points <= 1)).all(axis=1)
        return np.where(shown[:, None], points, np.nan)


def body_region(hips: complex, crown: complex) -> Region:
    """The square that the network expects a body in."""
    side = max(1.0, 2 * _MARGIN * abs(crown - hips))
    return Region(hips.real, hips.imag, side, cmath.phase(1j * (crown - hips)))


class PoseFitter:
    def __init__(self) -> None:
        self._landmarker = Landmarker()

    def fit(self, picture: Picture, region: Region, hidden: Sequence[Region] = ()) -> Pose:
        """The network is not shown the `hidden` places."""
        pose = self._read(sight := self._landmarker.look(picture, region, hidden))
        return replace(pose, hold=Hold(sight, pose.neck))

    def follow(self, picture: Picture, last: Pose, hidden: Sequence[Region] = ()) -> Pose:
        """The body that is at or near the `last` pose, which this fitter gave."""
        hold = last.hold
        assert hold
        if hold.may_last(last.neck, last.region) and (
            sight := self._landmarker.look_again(picture, hold.sight, hidden, last.joints)
        ):
            return replace(self._read(sight), hold=replace(hold, sight=sight))
        pose = self._read(sight := self._landmarker.look(picture, last.region, hidden))
        return replace(pose, hold=hold.succeeded_by(sight, pose.neck))

    def _read(self, sight: Sight) -> Pose:
        points, visibility, presence = self._landmarker.read(sight)
        following = body_region(complex(points[_HIPS]), complex(points[_CROWN]))
        return Pose(points[:_HIPS], visibility[:_HIPS], presence, following)
