"""What all models and learned fusion rules share: calibration, and fitting by gradient descent."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from phenostream.features import Floats
from phenostream.scoring import inputs as device
from phenostream_training.architecture import Learning
from phenostream_training.fitting.labels import balanced

Batch = dict[str, Tensor]

_MIN_IMPROVEMENT = 0.001  # the early-stopping delta of Huynh et al.
_FOCAL_GAMMA = 2  # Lin et al., "Focal Loss for Dense Object Detection"
_VALIDATION_SIZE = 1024
_BATCH_VALUES = 2**20  # bounds the memory of a pass that learns nothing
# RMSprop's decay is that of Keras; with torch's 0.99 the first steps are ten times the learning rate.
_OPTIMISERS: Mapping[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": torch.optim.Adam,
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9),
}


@dataclass(frozen=True)
class Examples:
    """`inputs` gives a network's inputs for some indices. `weights` make each child count the same."""

    inputs: Callable[[NDArray[np.int64]], Mapping[str, device.Tensor]]
    positive: NDArray[np.bool_]
    weights: Floats

    @property
    def balanced(self) -> Floats:
        return balanced(self.weights, self.positive)

    def sample(self, most: int, rng: np.random.Generator) -> "Examples":
        """All of them, or `most` drawn with each class and each child equally likely."""
        if len(self.weights) <= most:
            return self
        picks = np.sort(rng.choice(len(self.weights), most, p=self.balanced / self.balanced.sum()))
        return Examples(lambda which: self.inputs(picks[which]), self.positive[picks], np.ones(most))


class Classifier(nn.Module):
    """Subclasses give `logits`. The module gives what is exported: a calibrated score and an embedding."""

    embedding_size: int
    calibration: Tensor
    ends_rounded = False  # for a network so deep that rounding only at export could move its scores too far
    working_size = 0  # values that one example takes inside the network, where that far exceeds its inputs

    def __init__(self, settings: Learning) -> None:
        super().__init__()
        self.learning = settings
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))  # slope and intercept, on the logit

    def logits(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(n, 1) and (n, embedding_size)."""
        raise NotImplementedError

    def adapt(self, examples: Examples) -> None:
        """Takes any scales that the network needs from a sample of the training data."""

    def forward(self, **batch: Tensor) -> dict[str, Tensor]:
        logit, embedding = self.logits(batch)
        return {
            "score": torch.sigmoid(logit * self.calibration[0] + self.calibration[1]),
            "embedding": embedding,
        }

    def network(self, inputs: Mapping[str, device.Tensor]) -> tuple[device.Tensor, device.Tensor]:
        """The device's `Network`."""
        with torch.no_grad():
            outputs = self(**self.tensors(inputs))
        return outputs["score"].cpu().numpy(), outputs["embedding"].cpu().numpy()

    def tensors(self, inputs: Mapping[str, device.Tensor]) -> Batch:
        return {name: torch.from_numpy(array).to(self.calibration.device) for name, array in inputs.items()}

    def apply_to(self, examples: Examples, function: Callable[[Batch], tuple[Tensor, ...]]) -> list[Floats]:
        """Each of `function`'s outputs for all the examples."""
        indices = np.arange(len(examples.weights))
        each = max(self.working_size, *(array.size for array in examples.inputs(indices[:1]).values()))
        size = max(1, _BATCH_VALUES // each)
        with torch.no_grad():
            parts = [function(self.tensors(examples.inputs(indices[i : i + size]))) for i in indices[::size]]
        return [torch.cat(outputs).cpu().double().numpy() for outputs in zip(*parts, strict=True)]

    def learn(self, train: Examples, stop: Examples | int, rng: np.random.Generator) -> int:
        """Fits for `stop` epochs, or until the loss on `stop` no longer falls. Returns the best epoch."""
        settings = self.learning
        self.adapt(train.sample(_VALIDATION_SIZE, rng))
        validation = stop.sample(_VALIDATION_SIZE, rng) if isinstance(stop, Examples) else None
        optimiser = _OPTIMISERS[settings.optimiser](
            self.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
        )
        best_loss, best_epoch, best_state = math.inf, 1, None
        for epoch in range(1, 1 + (stop if isinstance(stop, int) else settings.max_epochs)):
            self._epoch(train, optimiser, rng)
            if validation is None:
                best_epoch = epoch
                continue
            logits = torch.from_numpy(self.apply_to(validation, self.logits)[0][:, 0])
            losses = self._losses(logits, torch.from_numpy(validation.positive).double())
            if (loss := float(losses.numpy() @ validation.balanced)) < best_loss - _MIN_IMPROVEMENT:
                best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(self.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
        if best_state:
            self.load_state_dict(best_state)
        if self.ends_rounded:
            round_to_int8(self)
        return best_epoch

    def _epoch(self, train: Examples, optimiser: torch.optim.Optimizer, rng: np.random.Generator) -> None:
        settings, chance = self.learning, self._chances(train)
        class_weights = train.balanced / chance
        self.train()
        for _ in range(math.ceil(settings.epoch_size / settings.batch_size)):
            picks = rng.choice(len(chance), settings.batch_size, p=chance)
            logits = self.logits(self.tensors(train.inputs(picks)))[0][:, 0]
            losses = self._losses(logits, logits.new_tensor(train.positive[picks]))
            optimiser.zero_grad()
            (losses * logits.new_tensor(class_weights[picks])).mean().backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimiser.step()
        self.eval()

    def _chances(self, train: Examples) -> Floats:
        """The classes are balanced either in the draw (upsampling) or in the loss (class weights)."""
        chance = train.balanced if self.learning.balance == "upsample" else train.weights
        return np.asarray(chance / chance.sum(), np.float64)

    def _losses(self, logits: Tensor, positive: Tensor) -> Tensor:
        losses = nn.functional.binary_cross_entropy_with_logits(logits, positive, reduction="none")
        return losses * (1 - torch.exp(-losses)) ** _FOCAL_GAMMA if self.learning.loss == "focal" else losses


def with_int8_weights(model: Classifier) -> Classifier:
    rounded = copy.deepcopy(model)
    round_to_int8(rounded)
    return rounded


def round_to_int8(network: nn.Module) -> None:
    """Rounds the weight matrices as export rounds them: symmetric, with a scale for each output."""
    with torch.no_grad():
        for weight in (parameter for parameter in network.parameters() if parameter.ndim > 1):
            scale = weight.abs().amax(dim=tuple(range(1, weight.ndim)), keepdim=True).clamp(min=1e-12) / 127
            weight.copy_((weight / scale).round() * scale)
