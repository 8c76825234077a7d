"""When the landmark network's square may stay put, so that the work on its background can be kept."""

import cmath
from dataclasses import dataclass

from phenostream.capture.picture import Region
from phenostream.perception.body.landmarker import Sight

# It must fit the body to within this share of its side: under half of the shifts that the network was trained
# with, at the hips and as far from them as the crown.
_SLACK, _TO_CROWN = 0.04, 0.4

# And the neck must keep within this share: about 0.02 torsos, which is under the least sway that counts as a
# rhythm. The network's small errors depend on the place in the square, and would distort a sway.
_STILL = 0.005

# A shorter hold costs about what it saves. After two running, the square moves freely for as long.
_SHORT_TICKS = 10


@dataclass(frozen=True, eq=False)
class Hold:
    """sight: the work so far. neck: where that was when it began, as x + iy.
    after_short: whether the hold before was short. wait_ticks: until another may begin.
    """

    sight: Sight
    neck: complex
    after_short: bool = False
    wait_ticks: int = 0

    def may_last(self, neck: complex, fitting: Region) -> bool:
        """For a body with its neck there, which that square would fit."""
        held = self.sight.region
        still = abs(neck - self.neck) < _STILL * held.side
        return not self.wait_ticks and still and _apart(held, fitting) < _SLACK * held.side

    def succeeded_by(self, sight: Sight, neck: complex) -> "Hold":
        if self.wait_ticks:
            return Hold(sight, neck, True, self.wait_ticks - 1)
        short = self.sight.ticks < _SHORT_TICKS
        return Hold(sight, neck, short, _SHORT_TICKS if short and self.after_short else 0)


def _apart(one: Region, other: Region) -> float:
    """The larger of the distances between their hips and between their crowns."""
    hips = complex(one.x - other.x, one.y - other.y)
    turned = cmath.rect(one.side, one.angle_rad) - cmath.rect(other.side, other.angle_rad)
    return max(abs(hips), abs(hips - 1j * _TO_CROWN * turned))
