"""Small crops and whole pictures from a decoded frame as it is stored, not yet turned upright."""

import threading
from functools import cached_property

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from phenostream.capture.channel import Affine, Channel, Shape
from phenostream.capture.colour import Colour, Rgb

# The (plane, first byte, bytes from one sample to the next) of Y, U and V or of R, G and B.
_Layout = tuple[tuple[int, int, int], ...]
_PLANAR: _Layout = ((0, 0, 1), (1, 0, 1), (2, 0, 1))
_LAYOUTS: dict[str, _Layout] = {
    **{f"yuv{j}{chroma}p": _PLANAR for j in ("", "j") for chroma in (411, 420, 422, 440, 444)},
    **{f"yuv{chroma}p10le": ((0, 0, 2), (1, 0, 2), (2, 0, 2)) for chroma in (420, 422, 444)},
    "nv12": ((0, 0, 1), (1, 0, 2), (1, 1, 2)),
    "nv21": ((0, 0, 1), (1, 1, 2), (1, 0, 2)),
    "yuyv422": ((0, 0, 2), (0, 1, 4), (0, 3, 4)),
    "uyvy422": ((0, 1, 2), (0, 0, 4), (0, 2, 4)),
    "rgb24": ((0, 0, 3), (0, 1, 3), (0, 2, 3)),
    "bgr24": ((0, 2, 3), (0, 1, 3), (0, 0, 3)),
}
_MIN_INTERLACED_ROWS = 4  # so that each field has a row of colour

# PyAV rewrites a frame's colour tags while it converts it, so two threads must not do so at once.
_CONVERTING = threading.Lock()
_REFORMATTER = VideoReformatter()


class Planes:
    """field: 0 or 1 to use only the even or the odd rows, since an interlaced frame holds two moments."""

    def __init__(self, frame: av.VideoFrame, field: int | None) -> None:
        self._frame, self._colour = frame, Colour.of(frame)
        self._field = field if frame.height >= _MIN_INTERLACED_ROWS else None

    def crop(self, fractions: Affine, shape: Shape, *, exact: bool, repeat_edge: bool) -> Rgb:
        channels, is_rgb = self._channels
        smooth = exact or channels[0].is_coarse_for(fractions)
        warped = [
            channel.warp(
                fractions, shape, smooth=smooth if is_rgb or not index else exact, repeat_edge=repeat_edge
            )
            for index, channel in enumerate(channels)
        ]
        return self._colour.on_screen(np.dstack(warped) if is_rgb else self._colour.to_rgb(*warped))

    def whole(self, width: int, height: int) -> Rgb:
        frame = self._frame
        if self._field is not None:
            field = _converted(frame, width, frame.height).to_ndarray()[self._field :: 2]
            frame = av.VideoFrame.from_ndarray(field, "rgb24")
        return self._colour.on_screen(np.asarray(_converted(frame, width, height).to_ndarray(), np.uint8))

    @cached_property
    def _channels(self) -> tuple[list[Channel], bool]:
        """The three channels, and whether they are R, G and B."""
        frame = self._frame
        if frame.format.name not in _LAYOUTS or frame.planes[0].line_size < 0:
            frame = _converted(frame, frame.width, frame.height)
        pixels, planes = frame.format, frame.planes
        dtype = "<u2" if pixels.name.endswith("10le") else "B"
        first, every, top = (0, 1, 0.0) if self._field is None else (self._field, 2, 0.25 - self._field / 2)
        channels = []
        for index, (plane_index, offset, stride) in enumerate(_LAYOUTS[pixels.name]):
            chroma, plane = index > 0 and not pixels.is_rgb, planes[plane_index]
            width = pixels.chroma_width(frame.width) if chroma else frame.width
            height = pixels.chroma_height(frame.height) if chroma else frame.height
            memory, row = memoryview(plane), plane.line_size
            samples = np.ndarray((height, width), dtype, memory, offset, (row, stride))[first::every]
            whole = None
            if stride == every == 1:
                whole = Image.frombuffer("L", (width, height), memory, "raw", "L", row, 1)  # type: ignore[arg-type]
            channels.append(Channel(samples, whole, 128 if chroma else 0, height / every, top))
        return channels, pixels.is_rgb


def _converted(frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
    with _CONVERTING:
        return _REFORMATTER.reformat(frame, width, height, "rgb24", threads=1)
