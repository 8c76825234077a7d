"""Layers of a network that only look nearby, so that a change in one window needs a run on that alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phenostream.litert import load_interpreter
from phenostream.perception.body.window import WHOLE, Window
from phenostream.perception.face.network import WEIGHTS

Map = NDArray[np.float32]  # (rows, columns, channels)


@dataclass(frozen=True, eq=False)
class Work:
    """given, features: the layers' input and features, over the whole square.
    alone: all their outputs when `window` of the input is all that they are given.
    """

    given: Map
    features: list[Map]
    window: Window
    alone: list[Map]


class LocalLayers:
    """The first outputs are `features`. Any others are of use only within a window."""

    def __init__(self, name: str, *, features: int) -> None:
        self._features = features
        self._interpreter = load_interpreter((WEIGHTS / f"{name}.tflite").read_bytes())
        (details,) = self._interpreter.get_input_details()
        self._input, self._shape = details["index"], tuple(details["shape"][1:])
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def whole(self, given: Map) -> Work:
        outputs = self._run(given)
        return Work(given, outputs[: self._features], WHOLE, outputs)

    def changed(self, work: Work, window: Window, part: Map) -> Work:
        """With `part` in that window of the input. The window must leave a border around what differs.

        Another window than the last costs two runs.
        """
        if window == WHOLE:
            return self.whole(part)
        before = work.alone if window == work.window else self._run(window.of(work.given))
        after = self._run(part)
        given, features = work.given.copy(), [each.copy() for each in work.features]
        window.of(given)[:] = part
        # The window's rim disturbs the features near it, but by the same amount before and after.
        for whole, old, new in zip(features, before, after, strict=False):
            window.of(whole)[:] += new - old
        return Work(given, features, window, after)

    def _run(self, given: Map) -> list[Map]:
        if given.shape != self._shape:
            self._shape = given.shape
            self._interpreter.resize_tensor_input(self._input, (1, *given.shape))
            self._interpreter.allocate_tensors()
        self._interpreter.set_tensor(self._input, given[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]
