"""The packaged networks."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from phenostream.litert import load_interpreter

WEIGHTS = files("phenostream.perception") / "weights"


class Network:
    def __init__(self, name: str) -> None:
        self._interpreter = load_interpreter((WEIGHTS / f"{name}.tflite").read_bytes())
        inputs = self._interpreter.get_input_details()
        self.size: int = int(inputs[0]["shape"][1])
        # Not views of its tensors: LiteRT refuses to run while one is held, as by Dask's profiler.
        self._inputs = [(each["index"], np.zeros(each["shape"], np.float32)) for each in inputs]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def input(self, index: int = 0) -> NDArray[np.float32]:
        """(size, size, channels), to write into."""
        return np.asarray(self._inputs[index][1][0])

    def run(self, instead: Sequence[NDArray[np.float32]] = ()) -> list[NDArray[np.float32]]:
        """Each output, flattened. It reads what was written into `input`, or these arrays `instead`."""
        for at, (index, values) in enumerate(self._inputs):
            self._interpreter.set_tensor(index, instead[at][None] if instead else values)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]
