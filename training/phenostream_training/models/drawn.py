"""The video model of Natraj et al.: everyone's skeleton drawn on black, an image network and an LSTM."""

import math
from collections.abc import Callable
from hashlib import blake2b
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from phenostream.errors import InputError
from phenostream.scoring.inputs import Inputs
from phenostream_training.architecture import Architecture
from phenostream_training.models.canvas import Canvas
from phenostream_training.models.classifier import Batch, Classifier, Examples, round_to_int8
from phenostream_training.models.dense import dense_layers
from phenostream_training.models.image_networks import IMAGE_NETWORKS
from phenostream_training.models.pretrained import load_pretrained
from phenostream_training.models.shift import shifted
from phenostream_training.models.window import LEVEL_LIMIT, read_out, recurrent_layers

# The most that a fit remembers. Features are dear, and two million frames' are the paper's whole cohort.
_FEATURE_BYTES, _PICTURE_BYTES = 2**32, 2**28
_CHUNK_VALUES = 2**20  # drawn at once
_SCALE_WINDOWS, _SETTLING_BATCHES = 64, 4
_FADE = 0.8  # on invented stick figures, flapping arms were not learned at 0.5
_SHIFT_PX = 4  # half of the small network's stride


class DrawnLstm(Classifier):
    """An image network with pretrained weights is frozen. The checkpoint holds them, so it stands alone."""

    centre: Tensor
    spread: Tensor
    ends_rounded = True

    def __init__(self, inputs: Inputs, settings: Architecture) -> None:
        super().__init__(settings)
        self.settings, self._frozen = settings, bool(settings.weights)
        self.canvas = Canvas(inputs, settings.canvas_px)
        self.image = IMAGE_NETWORKS[settings.image_network]()
        if settings.normalise != "none":
            raise InputError(
                f"[models.{inputs.modality}]: normalising each column would pull a drawn skeleton apart. "
                'Set normalise = "none".'
            )
        if self.image.needs_weights and not self._frozen:
            raise InputError(
                f"[models.{inputs.modality}]: {settings.image_network} needs pretrained weights. Set weights "
                "to a Hugging Face model or a folder; docs/models.md has examples."
            )
        self.image.requires_grad_(not self._frozen)
        self.register_buffer("centre", torch.zeros(self.image.size))
        self.register_buffer("spread", torch.ones(1))
        self.embedding_size = settings.dense_sizes[-1]
        self.cell = recurrent_layers(nn.LSTM, self.image.size, settings)
        self.dense = dense_layers(settings.hidden_size, settings.dense_sizes, settings.dropout)
        self.output = nn.Linear(self.embedding_size, 1)
        held = self.image.size if self._frozen else 3 * math.prod(settings.canvas_px)
        self.working_size = inputs.preprocessing.steps * held
        self._memo = _Memo(
            max(1, _CHUNK_VALUES // self.canvas.working_size),
            _FEATURE_BYTES if self._frozen else _PICTURE_BYTES,
        )

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.image.train(mode and not self._frozen)  # or batch normalisation would go on learning
        return self

    def adapt(self, examples: Examples) -> None:
        self._memo.clear()
        inputs = examples.inputs(np.arange(len(examples.weights)))
        self.canvas.fit(np.where(inputs["observed"], inputs["values"], np.nan)[inputs["inside"] > 0])
        if self._frozen:
            load_pretrained(self.image, self.settings.image_network, self.settings.weights)
            round_to_int8(self.image)  # the rest then learns on the very features that will ship
            self.eval()
            some = examples.sample(_SCALE_WINDOWS, np.random.default_rng(0))
            features, inside = self.apply_to(some, lambda batch: (self._features(batch), batch["inside"]))
            self.centre.copy_(torch.from_numpy(features[inside > 0].mean(axis=0)))
            self.spread.fill_(np.sqrt(features[inside > 0].var(axis=0).mean()) or 1)

    def logits(self, batch: Batch) -> tuple[Tensor, Tensor]:
        features = ((self._features(batch) - self.centre) / self.spread).clamp(-LEVEL_LIMIT, LEVEL_LIMIT)
        embedding = self.dense(read_out(self.cell(features)[0], batch["inside"], self.settings))
        return self.output(embedding), embedding

    def _epoch(self, train: Examples, optimiser: torch.optim.Optimizer, rng: np.random.Generator) -> None:
        """Batch normalisation's running variance starts far above a canvas's, and would blind a short fit."""
        super()._epoch(train, optimiser, rng)
        if not self._frozen:
            chance, shape = self._chances(train), (_SETTLING_BATCHES, self.settings.batch_size)
            batches = (
                self.tensors(train.inputs(picks)) for picks in rng.choice(len(chance), shape, p=chance)
            )
            update_bn(map(self._for_learning, batches), self.image)

    def _features(self, batch: Batch) -> Tensor:
        """(n, steps, size)."""
        features = self._remembered(batch) if self._frozen else self.image(self._for_learning(batch))
        return features.reshape(*batch["inside"].shape, -1)

    def _remembered(self, batch: Batch) -> Tensor:
        frames = torch.cat([batch["values"], batch["observed"]], dim=2).flatten(0, 1)
        return self._fixed(frames) if torch.compiler.is_exporting() else self._memo.get(frames, self._fixed)

    def _for_learning(self, batch: Batch) -> Tensor:
        """Each picture less most of the one before: a small cohort alone teaches no eye for motion."""
        pictures, windows = self._remembered(batch), len(batch["inside"])
        steps = pictures.reshape(windows, -1, pictures[0].numel())
        before = torch.cat([steps[:, :1], steps[:, :-1]], dim=1)
        moving = (steps - _FADE * before).reshape(pictures.shape)
        return shifted(moving, windows, _SHIFT_PX) if self.training else moving

    def _fixed(self, frames: Tensor) -> Tensor:
        """As far as the network learns nothing: the pictures, or their features."""
        pictures = self.canvas(*frames.chunk(2, dim=1))
        fixed: Tensor = self.image(pictures) if self._frozen else pictures
        return fixed


class _Memo:
    """A function's result for each frame, in memory: every epoch and every overlapping window asks again."""

    def __init__(self, chunk: int, most_bytes: int) -> None:
        self._chunk, self._most_bytes = chunk, most_bytes
        self._known: dict[bytes, Tensor] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Memo":
        """Empty, since a copy is made in order to change its weights."""
        return _Memo(self._chunk, self._most_bytes)

    def clear(self) -> None:
        self._known.clear()

    def get(self, frames: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
        keys = [blake2b(row.tobytes(), digest_size=16).digest() for row in frames.cpu().numpy()]
        places = {key: place for place, key in enumerate(keys) if key not in self._known}
        fresh: dict[bytes, Tensor] = {}
        if places:
            with torch.no_grad():
                chunks = frames[list(places.values())].split(self._chunk)  # type: ignore[no-untyped-call]
                fresh = dict(zip(places, torch.cat([function(chunk) for chunk in chunks]).cpu(), strict=True))
        results = torch.stack([fresh[key] if key in fresh else self._known[key] for key in keys])
        if len(self._known) * results[0].nbytes < self._most_bytes:
            self._known.update(fresh)
        return results.to(frames.device)
