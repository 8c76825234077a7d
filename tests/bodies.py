"""Scenes for the body tests: a portrait in suits of several colours, at known places in a bare room."""

from dataclasses import dataclass
from functools import cache

import av
import numpy as np
from PIL import Image, ImageDraw
from skimage import data

from phenostream.columns import TICK_HZ
from phenostream.perception.body import BodyPerception
from phenostream.perception.face import FaceTick, Person
from scenes import picture

SIZE = (640, 360)
_SUITS = {"orange": [0, 1, 2], "blue": [2, 1, 0], "green": [1, 0, 2], "grey": [1, 1, 1]}
_CUT, _NOSE, _FACE, _COLLAR = (20, 0, 380, 512), (224, 128), (100, 130), 190  # in the portrait's pixels

# A flag and a model rocket stand behind her. The pose networks take them for a raised arm, or for company.
_PROPS = (
    ((0, 0), (70, 0), (104, 212), (66, 246), (34, 312), (18, 400), (24, 512), (0, 512)),
    ((350, 0), (512, 0), (512, 350), (362, 350), (350, 290)),
)
_WALL = (190, 180, 172)


@cache
def _portrait(suit, scale):
    pixels = data.astronaut().copy()
    pixels[_COLLAR:] = pixels[_COLLAR:, :, _SUITS[suit]]
    image = Image.fromarray(pixels)
    for outline in _PROPS:
        ImageDraw.Draw(image).polygon(outline, _WALL)
    image = image.crop(_CUT)
    return image.resize([round(side * scale) for side in image.size], Image.Resampling.LANCZOS)


@dataclass(frozen=True)
class Figure:
    """Someone with their nose at (x, y). `face` is the id under which their face is reported, if it is."""

    suit: str
    x: float
    face: int | None = None
    y: float = 130
    scale: float = 0.6

    @property
    def box(self):
        size = np.multiply(_FACE, self.scale)
        return tuple(np.r_[((self.x, self.y) - size * (0.5, 0.6)) / SIZE, size / SIZE].tolist())


def room(*figures):
    image = Image.new("RGB", SIZE, (120, 130, 125))
    for each in figures:
        corner = np.array([each.x, each.y]) - each.scale * np.subtract(_NOSE, _CUT[:2])
        image.paste(_portrait(each.suit, each.scale), tuple(corner.round().astype(int)))
    return image


class Story:
    """Real pose networks, told of the faces. `noses`: (ticks, people), x in pixels."""

    def __init__(self, subject=None, partner=False):
        self._perception = BodyPerception(subject, partner=partner)
        self.events, self._ticks = [], 0

    def show(self, ticks, *figures, subject=1, chosen=False, events=(), paused=False):
        """The x in pixels of the subject's nose, and of the partner's: (people, ticks)."""
        still = None if paused else picture(room(*figures))
        people = tuple(Person(each.face, each.box, each.face == subject) for each in figures if each.face)
        noses = []
        for _ in range(ticks):
            tick = self._perception.update(
                self._ticks / TICK_HZ, still, FaceTick(np.empty(0), people, chosen, events)
            )
            self._ticks, events = self._ticks + 1, ()
            self.events += [event.name for event in tick.events]
            noses.append(tick.joints[:, 0, 0] * SIZE[0])
        return np.array(noses).T


def film(path, images):
    """A video with one image a tick."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("ffv1", TICK_HZ, width=SIZE[0], height=SIZE[1], pix_fmt="yuv420p")
        for image in images:
            container.mux(video.encode(av.VideoFrame.from_image(image)))
        container.mux(video.encode())
    return path
