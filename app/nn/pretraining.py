"""Greedy layer-wise pre-training: each hidden layer in turn learns as an RBM, without targets."""

from dataclasses import dataclass
from math import inf, prod
from time import perf_counter

import numpy as np

from .examples import Examples, Loader
from .network import Network, split_into_views
from .program import Array, Program, Shape
from .rbm import RBM, ContrastiveDivergence, record_upward_pass

STATE_PREFIX = "pretraining_"
POSITION_NAME, VELOCITY_NAME = STATE_PREFIX + "position", STATE_PREFIX + "velocity"
# The first changes of a layer are large, so its momentum is capped for this many epochs.
WARMUP_EPOCHS, WARMUP_MOMENTUM = 5, 0.5
_RNG_STREAM = 16  # Differs from the streams of trainer.py.


@dataclass(frozen=True)
class PretrainingConfig:
    epochs: int  # For each layer.
    learning_rate: float
    batch_size: int
    momentum: float
    weight_decay: float


class Pretrainer:
    """Trains the hidden layers of `network` in place. It can stop and resume after any update."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        rows: Array,
        seeds: tuple[int, ...],
        config: PretrainingConfig,
    ) -> None:
        self.config = config
        self._network, self._examples, self._rows, self._seeds = network, examples, rows, seeds
        ensemble_shape, layers = network.ensemble_shape, network.layers[:-1]
        bias_shapes: list[dict[str, Shape]] = [
            {"biases": (layer["weights"].shape[-1] - 1, 1)} for layer in layers
        ]
        bias_count = sum(shapes["biases"][0] for shapes in bias_shapes)
        self._visible_biases = np.zeros((*ensemble_shape, bias_count), network.dtype)
        self.rbms = [
            RBM(layer["weights"], views["biases"])
            for layer, views in zip(
                layers, split_into_views(self._visible_biases, bias_shapes), strict=True
            )
        ]
        # One layer trains at a time, so all layers share one buffer.
        velocity_size = max(sum(map(prod, rbm.velocity_shapes.values())) for rbm in self.rbms)
        self._velocity = np.zeros((*ensemble_shape, velocity_size), network.dtype)
        self.epoch_count = len(self.rbms) * config.epochs
        # The mean of (v - v')^2 over the rows and the visible units, for each epoch.
        self.errors = np.zeros((*ensemble_shape, self.epoch_count))
        # Completed epochs of all layers, and completed rows of the current epoch.
        self._position = np.zeros(2, np.int64)
        # By layer index and sample count.
        self._steps: dict[tuple[int, int], tuple[Loader, Program, ContrastiveDivergence]] = {}

    @property
    def epoch(self) -> int:
        """The number of completed epochs, summed over the layers."""
        return int(self._position[0])

    @property
    def has_started(self) -> bool:
        return bool(self._position.any())

    @property
    def is_finished(self) -> bool:
        return self.epoch >= self.epoch_count

    def is_valid_position(self, position: Array, updates: int) -> bool:
        """Whether a stored `position` can occur after `updates` supervised updates."""
        epoch, row_count = map(int, position)
        if updates or epoch == self.epoch_count:
            return (epoch, row_count) == (self.epoch_count, 0)
        batch_starts = range(0, len(self._rows), self.config.batch_size)
        return 0 <= epoch < self.epoch_count and row_count in batch_starts

    def get_state_arrays(self) -> dict[str, Array]:
        return {
            POSITION_NAME: self._position,
            STATE_PREFIX + "visible_biases": self._visible_biases,
            STATE_PREFIX + "errors": self.errors,
            VELOCITY_NAME: self._velocity,
        }

    def create_input_loader(self, program: Program, sample_count: int) -> tuple[Loader, Array]:
        """Return a loader of rows, and the first visible buffer, which `program` fills from it."""
        shapes = self._network.architecture.shapes
        input_count = prod(shapes[0])
        block = np.ones(
            (input_count + 1 + prod(shapes[-1]), *self._network.ensemble_shape, sample_count),
            self._network.dtype,
        )
        visible = self.rbms[0].create_visible_buffer(sample_count)
        program.record_copy(np.moveaxis(block[:input_count], 0, -2), visible[..., :-1, :])
        return self._examples.create_loader(block), visible

    def _get_step(
        self, layer_index: int, sample_count: int
    ) -> tuple[Loader, Program, ContrastiveDivergence]:
        if (layer_index, sample_count) not in self._steps:
            program, rbm = Program(self._network.dtype), self.rbms[layer_index]
            load_rows, inputs = self.create_input_loader(program, sample_count)
            update = ContrastiveDivergence(
                program,
                rbm,
                record_upward_pass(program, self.rbms[:layer_index], inputs),
                split_into_views(self._velocity, [rbm.velocity_shapes])[0],
                rate=self.config.learning_rate,
                weight_decay=self.config.weight_decay,
            )
            self._steps[layer_index, sample_count] = load_rows, program, update
        return self._steps[layer_index, sample_count]

    def create_epoch_rngs(self, epoch: int) -> list[np.random.Generator]:
        """Return a generator for each network. It draws the order of the rows, then `uniforms`."""
        return [np.random.default_rng([seed, _RNG_STREAM, epoch]) for seed in self._seeds]

    def train(self, until_epoch: float = inf, seconds: float = inf) -> None:
        """Train until `epoch` reaches `until_epoch`, or for about `seconds`."""
        deadline = perf_counter() + seconds
        while self.epoch < min(until_epoch, self.epoch_count):
            self._train_epoch(deadline)
            if perf_counter() >= deadline:
                break

    def _train_epoch(self, deadline: float) -> None:
        """Make at least one update, and stop at the end of the epoch or at `deadline`."""
        config, ensemble_shape = self.config, self._network.ensemble_shape
        epoch, first_row = self._position.tolist()
        layer_index, layer_epoch = divmod(epoch, config.epochs)
        unit_count = self.rbms[layer_index].weights.shape[-2]
        rngs = self.create_epoch_rngs(epoch)
        order = np.reshape([rng.permutation(self._rows) for rng in rngs], (*ensemble_shape, -1))
        for rng in rngs:
            # Skip the numbers that the completed rows used, so that no generator state is stored.
            assert isinstance(rng.bit_generator, np.random.PCG64)
            rng.bit_generator.advance(first_row * unit_count)
        max_momentum = WARMUP_MOMENTUM if layer_epoch < WARMUP_EPOCHS else 1
        for start in range(first_row, len(self._rows), config.batch_size):
            if start > first_row and perf_counter() >= deadline:
                self._position[1] = start
                return
            rows = order[..., start : start + config.batch_size]
            load_rows, program, update = self._get_step(layer_index, rows.shape[-1])
            load_rows(rows)
            update.momentum[...] = min(config.momentum, max_momentum)
            for rng, uniforms in zip(
                rngs, update.uniforms.reshape(len(rngs), -1, copy=False), strict=True
            ):
                uniforms[...] = rng.random(len(uniforms))
            program.run()
            residuals = update.residuals.reshape(*ensemble_shape, -1)
            value_count = len(self._rows) * update.residuals.shape[-2]
            self.errors[..., epoch] += np.vecdot(residuals, residuals) / value_count
        self._position[:] = epoch + 1, 0
        if layer_epoch + 1 == config.epochs:
            self._velocity.fill(0)
            self._steps.clear()
