"""The spec: the document that describes a run. Ranges and defaults are defined only here."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from ..nn.config import SCHEDULES
from ..nn.levenberg_marquardt import LEVENBERG_MARQUARDT
from ..nn.optimizers import OPTIMIZERS
from .data import Data, InlineData, NamedData, is_inline
from .fields import Seed, StrictModel, declare_enum, parse_model, restrict_to
from .network import NetworkSpec

MAX_EPOCHS = 10_000_000
OPTIMIZER_NAMES = (*OPTIMIZERS, LEVENBERG_MARQUARDT)

BatchSize = Annotated[
    Annotated[int, Field(ge=1, le=1_000_000), Tag("<count>")]
    | Annotated[Literal["full"], Tag("<full>")],
    Discriminator(lambda size: "<full>" if isinstance(size, str) else "<count>"),
]


class ScheduleSpec(StrictModel):
    kind: Annotated[str, restrict_to(SCHEDULES), declare_enum(SCHEDULES)] = "constant"
    epochs: int = Field(100, ge=1, le=MAX_EPOCHS)
    """`step` multiplies the rate by `factor` this often; `cosine` and `linear` end at 0 here."""
    factor: float = Field(0.5, gt=0, le=1)


class EarlyStoppingSpec(StrictModel):
    patience: int = Field(10, ge=1, le=MAX_EPOCHS)
    """Stop after this many epochs with no new lowest validation loss."""


class PretrainingSpec(StrictModel):
    kind: Literal["rbm"] = "rbm"
    """Each hidden layer in turn learns its inputs as a restricted Boltzmann machine, by CD-1."""
    epochs: int = Field(20, ge=1, le=1000)
    """For each layer."""
    learning_rate: float = Field(0.1, ge=0, le=10)
    batch_size: int = Field(100, ge=1, le=1000)
    momentum: float = Field(0.9, ge=0, le=0.99)
    """At most 0.5 in the first five epochs of each layer."""
    weight_decay: float = Field(0.0002, ge=0, le=0.1)


class TrainingSpec(StrictModel):
    loss: Literal["auto", "squared", "cross_entropy"] = "auto"
    """`auto` is cross-entropy for sigmoid and softmax outputs, which alone allow it."""
    optimizer: Annotated[str, restrict_to(OPTIMIZER_NAMES), declare_enum(OPTIMIZER_NAMES)] = "sgd"
    """`levenberg_marquardt` takes full batches and squared loss, and reads no rate or schedule."""
    learning_rate: float = Field(0.03, ge=0, le=1_000_000)
    momentum: float = Field(0.9, ge=0, lt=1)
    """Read by `momentum` and `nesterov` only."""
    batch_size: BatchSize = 10
    shuffle: bool = True
    l1: float = Field(0.0, ge=0, le=1000)
    """Adds l1 * sum(|w|) to the loss."""
    l2: float = Field(0.0, ge=0, le=1000)
    """Adds l2/2 * sum(w^2) to the loss."""
    target_loss: Annotated[float, Field(ge=0)] | None = None
    """Stop when the training loss is at most this at the end of an epoch."""
    early_stopping: EarlyStoppingSpec | None = None
    """Stop on the validation loss, and restore the best weights. Needs a validation split."""
    class_weights: Literal["balanced"] | None = None
    """`balanced` weights each sample's loss so that all classes count equally in training."""
    schedule: ScheduleSpec = ScheduleSpec()
    pretraining: PretrainingSpec | None = None
    """Unsupervised training before the first update. Needs sigmoid layers and inputs in [0, 1]."""
    precision: Literal["float32", "float64"] = "float32"

    @property
    def uses_marquardt(self) -> bool:
        return self.optimizer == LEVENBERG_MARQUARDT

    @property
    def has_stop_condition(self) -> bool:
        """Whether the scores of any epoch can end training."""
        return self.target_loss is not None or self.early_stopping is not None


class Spec(StrictModel):
    seed: Seed = 0
    """Seeds the initial weights, the order of the samples and the dropout masks."""
    data: Data = NamedData()
    network: NetworkSpec = NetworkSpec()
    training: TrainingSpec = TrainingSpec()

    def apply_patch(self, patch: Mapping[str, Any]) -> Spec:
        """Return this spec with the JSON merge `patch` applied. A new source replaces `data`."""
        document = self.model_dump()
        if isinstance(data := patch.get("data"), dict) and self._is_new_source(data):
            del document["data"]
        return parse_model(Spec, merge_patch(document, patch))

    def _is_new_source(self, data: dict[str, Any]) -> bool:
        if isinstance(self.data, InlineData):
            return data.get("name") is not None or {"inputs", "targets", "task"} <= data.keys()
        return is_inline(data) or data.get("name", self.data.name) != self.data.name


def merge_patch(target: Any, patch: Any) -> Any:
    """Apply `patch` by RFC 7396: objects merge, null removes, and anything else replaces."""
    if not isinstance(patch, Mapping):
        return patch
    merged = dict(target) if isinstance(target, Mapping) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value)
    return merged


def diff_specs(old: Any, new: Any, path: str = "") -> dict[str, Any]:
    """Return the dotted paths at which two dumped specs differ, each with its value in `new`."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        children = [(name, old[name], new[name]) for name in new]
    elif path == "network.hidden" and len(old) == len(new):
        children = list(zip(map(str, range(len(new))), old, new, strict=True))
    else:
        return {} if old == new else {path: new}
    return {
        changed_path: value
        for name, before, after in children
        for changed_path, value in diff_specs(before, after, f"{path}.{name}".lstrip(".")).items()
    }
