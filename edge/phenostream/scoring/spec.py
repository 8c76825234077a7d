"""`bundle.json`: what a bundle's models read, how they are fused, and what they may decide."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace
from numpy.typing import NDArray

from phenostream.errors import InputError
from phenostream.features import Extractor, Origin
from phenostream.modalities import MODALITIES
from phenostream.scoring.backends import DEFAULT_BACKEND
from phenostream.scoring.fixed_rules import fixed_rule
from phenostream.scoring.fusion import fusion_inputs
from phenostream.scoring.inputs import Inputs, Normalisation, Tensor, padded, wanted_for
from phenostream.scoring.windows import some, stream_with
from phenostream.tables import name_key
from phenostream.wanted import Wanted

FORMAT_VERSION = 2
MAX_MODELS = 1000

Weights = Literal["int8", "float"]
Name = Annotated[str, Meta(pattern=r"\A[a-z0-9_]+\Z")]  # it becomes a file name


class Model(msgspec.Struct, frozen=True):
    """`task` is the context that it scores, or None for any time."""

    name: Name
    family: str
    inputs: Inputs
    normalisation: Normalisation
    embedding_size: Annotated[int, Meta(ge=1, le=65536)]
    task: str | None = None

    def __post_init__(self) -> None:
        if not len(self.inputs.columns) == len(self.normalisation.offset) == len(self.normalisation.scale):
            raise ValueError("there must be an offset and a scale for each column")

    @property
    def example(self) -> dict[str, Tensor]:
        return self.encode(np.zeros((1, self.inputs.width)))

    def encode(self, steps: NDArray[np.generic]) -> dict[str, Tensor]:
        """The network's inputs for one window."""
        return self.normalisation.encode(
            padded(steps, np.zeros(1, np.int64), lengths := np.array([len(steps)]), self.inputs), lengths
        )


class ModelSet(msgspec.Struct, frozen=True):
    """Models whose fusion was evaluated on held-out subjects."""

    models: tuple[str, ...]
    auc: float
    validated: bool


class Validation(msgspec.Struct, frozen=True):
    """`task_sets`: in a bundle for tasks, the sets of them that were validated on their own."""

    validated: bool
    reasons: tuple[str, ...]
    auc: float | None
    model_sets: tuple[ModelSet, ...]
    task_sets: tuple[tuple[str, ...], ...] = ()


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    """`bundle.json`. `files` maps each network's file name to its SHA-256.

    `item_max` is as in the training config, so that `evaluate` reads a manifest as `train` did.
    """

    format_version: int = FORMAT_VERSION
    software: str
    target: str
    simulated: bool
    extractor: Extractor | None
    models: Annotated[tuple[Model, ...], Meta(min_length=1, max_length=MAX_MODELS)]
    fusion: str
    threshold: Annotated[float, Meta(ge=0, le=1)]
    min_usable_s: float
    validation: Validation
    item_max: dict[str, int] = {}
    files: dict[str, str] = {}

    def __post_init__(self) -> None:
        places = [(model.task, model.inputs.modality) for model in self.models]
        if len(set(places)) < len(places) or not {(None, modality) for _, modality in places} <= set(places):
            raise ValueError("each modality must have one model for any time, and at most one for each task")

    @property
    def modalities(self) -> tuple[str, ...]:
        return tuple(model.inputs.modality for model in self.models_of(None))

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(model.task for model in self.models if model.task))

    @property
    def wanted(self) -> Wanted:
        return wanted_for((model.inputs.modality, model.inputs.preprocessing) for model in self.models)

    @property
    def weights(self) -> tuple[Weights, ...]:
        """The kinds that its networks come in."""
        has_float = file_name(self.models[0].name, DEFAULT_BACKEND, "float") in self.files
        return ("int8", "float") if has_float else ("int8",)

    def models_of(self, task: str | None) -> list[Model]:
        return [model for model in self.models if model.task == task]

    def fusion_example(self, task: str | None) -> dict[str, Tensor]:
        return fusion_inputs([np.full((1, 1 + model.embedding_size), 0.5) for model in self.models_of(task)])

    @property
    def learned_rules(self) -> dict[str | None, str]:
        """The name of each learned fusion network, by task."""
        tasks = (t for t in (None, *self.tasks) if not fixed_rule(self.fusion, len(self.models_of(t))))
        return {task: network_name("fusion", task, self.tasks) for task in tasks}

    @property
    def notice(self) -> str:
        """To be shown wherever the bundle's scores are."""
        trained = "Trained on simulated data. " if self.simulated else ""
        return f"{trained}For research; not a diagnosis."

    def for_any_extractor(self, origin: Origin) -> "Spec":
        """Willing to score the source, though if its extractor is another, not to decide."""
        if not self.is_foreign(origin):
            return self
        reason = f"The bundle was trained on features from {self.extractor}, not {origin.extractor}."
        validation = replace(self.validation, validated=False, reasons=(*self.validation.reasons, reason))
        return replace(self, extractor=None, validation=validation)

    def is_foreign(self, origin: Origin) -> bool:
        return bool(self.extractor and origin.extractor and self.extractor != origin.extractor)

    def unstored(self, origin: Origin) -> list[str]:
        """The modalities that a video would give on request, and that this stored source lacks."""
        inputs = (model.inputs for model in self.models_of(None))
        extras = (own for own in inputs if own.crop or MODALITIES[own.modality].wants.body)
        return [own.modality for own in extras if not stream_with(own, origin)]

    def require_task(self, name: str | None) -> None:
        if name and self.tasks and name_key(name) not in map(name_key, self.tasks):
            raise InputError(f"The bundle has no task {name!r}. Choose from {', '.join(self.tasks)}.")

    def require_inputs(self, origin: Origin) -> None:
        if self.is_foreign(origin):
            raise InputError(
                f"{origin.name} has features from {origin.extractor}, and the bundle was trained on "
                f"{self.extractor}. Use a bundle trained on the same extractor, or add --any-extractor."
            )
        streams = [stream_with(model.inputs, origin) for model in self.models]
        if not any(streams):
            wanted = [name for model in self.models_of(None) for name in model.inputs.columns]
            raise InputError(
                f"{origin.name} has none of the bundle's inputs ({some(wanted)}). "
                "Use a bundle that was trained on this kind of source."
            )


def unstored_note(name: str, modalities: Sequence[str]) -> str:
    return f"{name} holds no joints or crops for these models: {', '.join(modalities)}. Use its video."


def network_name(kind: str, task: str | None, tasks: tuple[str, ...]) -> str:
    """A task's name may be any text, so its files go by its number."""
    return f"{kind}_task{tasks.index(task) + 1}" if task else kind


def file_name(network: str, backend: str, weights: Weights = "int8") -> str:
    return f"{network}.{backend}" if weights == "int8" else f"{network}.{weights}.{backend}"
