"""Build hook: unpack the pretrained networks from their publishers' wheels into the package."""

import copy
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WEIGHTS = Path("edge/phenostream/perception/weights")

# The same files on every machine, whatever Python and processor run the build.
PIP_DOWNLOAD = (
    "pip download --quiet --no-deps --only-binary=:all: "
    "--python-version=3.11 --platform=manylinux_2_28_x86_64"
)


def packed(model: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def cut(network: bytes, inputs: list[str], outputs: list[str]) -> bytes:
    """The part of a TFLite network that computes the named output tensors from the named inputs."""
    model = schema.ModelT.InitFromPackedBuf(network, 0)
    (graph,) = model.subgraphs
    by_name = {tensor.name.decode(): index for index, tensor in enumerate(graph.tensors)}
    sources, results = ([by_name[name] for name in names] for names in (inputs, outputs))
    needed, operators = set(results), []
    for operator in reversed(graph.operators):
        if operator.outputs[0] in needed and operator.outputs[0] not in sources:
            needed.update(operator.inputs)
            operators.append(operator)
    renumbered = {old: new for new, old in enumerate(sorted(needed))}
    codes = sorted({operator.opcodeIndex for operator in operators})
    for operator in operators:
        operator.opcodeIndex = codes.index(operator.opcodeIndex)
        operator.inputs = [renumbered[index] for index in operator.inputs]
        operator.outputs = [renumbered[index] for index in operator.outputs]
    graph.operators, graph.tensors = operators[::-1], [graph.tensors[index] for index in renumbered]
    graph.inputs, graph.outputs = ([renumbered[index] for index in ends] for ends in (sources, results))
    used = {tensor.buffer for tensor in graph.tensors}
    model.buffers = [data if index in used else schema.BufferT() for index, data in enumerate(model.buffers)]
    model.operatorCodes, model.metadata = [model.operatorCodes[index] for index in codes], None
    return packed(model)


def unchanged(name: str, data: bytes) -> dict[str, bytes]:
    return {name: data}


def split_attention_mesh(name: str, network: bytes) -> dict[str, bytes]:
    """Cut out the custom operators, which LiteRT lacks. `perception/face/details.py` does their work."""
    model = schema.ModelT.InitFromPackedBuf(network, 0)
    windows = [
        flexbuffers.Loads(bytes(operator.customOptions))
        for operator in model.subgraphs[0].operators
        if model.operatorCodes[operator.opcodeIndex].customCode == b"Landmarks2TransformMatrix"
    ]
    patches = [f"transform_tensor_bilinear_v2{suffix}" for suffix in ("", "_1", "_2")]
    parts = [f"conv_{part}" for part in ("lips", "left_eye", "right_eye", "left_iris", "right_iris")]
    return {
        "face_mesh.tflite": cut(network, ["input_1"], ["output_mesh", "conv_faceflag", "p_re_lu_3"]),
        "face_details.tflite": cut(network, patches, parts),
        "face_details.json": json.dumps(windows).encode(),
    }


def heat_in_two(network: bytes) -> bytes:
    """The pose network with the outputs `fine_heat` and `coarse_heat` in place of its heat maps.

    Those are a linear map of a sum of fine features and enlarged coarse ones, so each can be mapped alone.
    """
    model = schema.ModelT.InitFromPackedBuf(network, 0)
    (graph,) = model.subgraphs
    source_of = {operator.outputs[0]: operator for operator in graph.operators}
    heat = next(source_of[index] for index in graph.outputs if graph.tensors[index].name == b"Identity_3")
    total, weights, bias = heat.inputs
    enlarged, fine = source_of[total].inputs
    joints = graph.tensors[bias].shape[0]

    def new_tensor(name: str, shape: list[int], data: bytes | None = None) -> int:
        model.buffers.append(schema.BufferT(data))
        graph.tensors.append(schema.TensorT(shape, buffer=len(model.buffers) - 1, name=name))
        return len(graph.tensors) - 1

    for name, features, offset in (
        ("fine_heat", fine, new_tensor("no_bias", [joints], bytes(4 * joints))),
        ("coarse_heat", source_of[enlarged].inputs[0], bias),
    ):
        graph.operators.append(part := copy.copy(heat))
        part.inputs = [features, weights, offset]
        part.outputs = [new_tensor(name, [*graph.tensors[features].shape[:3], joints])]
    return packed(model)


def split_pose(name: str, network: bytes) -> dict[str, bytes]:
    """In three, as `perception/body/landmarker.py` runs it, and without the mask or the joints in metres."""
    network = heat_in_two(network)
    early, first, middle = (f"model_1/model/add_{number}/add" for number in (1, 3, 5))
    return {
        "pose_first_layers.tflite": cut(network, ["input_1"], [early, first, "fine_heat"]),
        "pose_middle_layers.tflite": cut(network, [first], [middle]),
        "pose_last_layers.tflite": cut(network, [early, middle], ["Identity", "Identity_1", "coarse_heat"]),
    }


class Wheel(NamedTuple):
    """`members` maps a path in the wheel to what makes our files from its name and content."""

    requirement: str
    sha256: str
    members: dict[str, Callable[[str, bytes], dict[str, bytes]]]


WHEELS = (
    Wheel(
        "mediapipe==0.10.21",
        "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3",
        {
            "mediapipe/modules/face_detection/face_detection_short_range.tflite": unchanged,
            "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite": unchanged,
            "mediapipe/modules/face_landmark/face_landmark_with_attention.tflite": split_attention_mesh,
            "mediapipe/modules/pose_detection/pose_detection.tflite": unchanged,
            "mediapipe/modules/pose_landmark/pose_landmark_full.tflite": split_pose,
        },
    ),
    Wheel(
        "silero-vad==6.3",
        "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90",
        {"silero_vad/data/silero_vad_16k_sequence.onnx": unchanged},
    ),
)


def unpack(wheel: Wheel) -> dict[str, bytes]:
    """Our files, by name."""
    made: dict[str, bytes] = {}
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", *PIP_DOWNLOAD.split(), "--dest", scratch, wheel.requirement]
        subprocess.run(command, check=True)
        (path,) = Path(scratch).glob("*.whl")
        if hashlib.sha256(path.read_bytes()).hexdigest() != wheel.sha256:
            raise RuntimeError(f"{path.name} does not have the expected SHA-256 {wheel.sha256}")
        with zipfile.ZipFile(path) as archive:
            for member, convert in wheel.members.items():
                made |= convert(Path(member).name, archive.read(member))
    return made


def fill(folder: Path, made: dict[str, bytes]) -> None:
    """Leave exactly these files in the folder, since all that it holds goes into the wheel."""
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in made or path.read_bytes() != made[path.name]:
            path.unlink()
    for name, data in made.items():
        if not (folder / name).exists():  # an editable install may be reading it
            (folder / name).write_bytes(data)


class WeightsHook(BuildHookInterface):  # type: ignore[type-arg,misc,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        made = {name: data for wheel in WHEELS for name, data in unpack(wheel).items()}
        fill(Path(self.root) / WEIGHTS, made)
