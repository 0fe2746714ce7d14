"""Forward passes in evaluation mode, on buffers separate from those of training."""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from .examples import Examples
from .losses import record_predicted_classes
from .network import Network
from .program import Array, Program
from .propagation import Propagation

# Maximum activations per chunk, which bounds memory for any number of rows.
_CHUNK_VALUES = 500_000


def retry_in_float64[Result](
    network: Network, evaluate: Callable[[Network], Result], result: Result, checked_values: Array
) -> Result:
    """Return `result` if `checked_values` are finite, else `evaluate` a float64 copy of `network`.

    Weights close to divergence overflow float32 although their outputs and loss are finite.
    """
    is_finite = b"\0" not in np.isfinite(checked_values).tobytes()  # Faster than `all`.
    return result if is_finite else evaluate(network.copy(float))


class BatchedEvaluator:
    """Runs the forward pass on fixed `rows` of `examples`, one chunk at a time."""

    def __init__(self, network: Network, examples: Examples, rows: Array) -> None:
        self.network = network
        max_chunk_size = max(
            _CHUNK_VALUES // (network.architecture.activation_count * prod(network.ensemble_shape)),
            32,
        )
        chunk_count = -(-len(rows) // max_chunk_size)
        chunk_size = -(-len(rows) // chunk_count)
        self._row_count = len(rows)
        # The last chunk is padded with repeated rows, whose results are ignored.
        padded_rows = np.resize(
            rows, (chunk_count, *(1 for _ in network.ensemble_shape), chunk_size)
        )
        self.propagation = Propagation(network, chunk_size)
        load_rows = examples.create_loader(self.propagation.block)
        # Per chunk: its forward program, its valid columns, and their slice of `rows`.
        self.chunks: list[tuple[Program, slice, slice]] = []
        for start, chunk_rows in zip(
            range(0, len(rows), chunk_size),
            np.broadcast_to(padded_rows, (chunk_count, *network.ensemble_shape, chunk_size)),
            strict=False,
        ):
            forward = Program(network.dtype)
            if chunk_count > 1:
                forward(load_rows, chunk_rows)
            else:
                load_rows(chunk_rows)
            forward.extend(self.propagation.forward)
            valid_count = min(chunk_size, len(rows) - start)
            self.chunks.append((forward, slice(valid_count), slice(start, start + valid_count)))

    def __iter__(self) -> Iterator[tuple[Propagation, slice, slice]]:
        """Run each chunk, and yield its buffers, its valid columns and their slice of `rows`."""
        for forward, valid_columns, row_slice in self.chunks:
            forward.run()
            yield self.propagation, valid_columns, row_slice

    def compute_outputs(self) -> tuple[Array, Array]:
        """Return the output layer's z and a, each (..., outputs, rows)."""
        network = self.network
        z, a = np.empty(
            (2, *network.ensemble_shape, prod(network.architecture.shapes[-1]), self._row_count),
            network.dtype,
        )
        for propagation, valid_columns, row_slice in self:
            z[..., row_slice] = propagation.output.z.value[..., valid_columns]
            a[..., row_slice] = propagation.output.a.value[..., valid_columns]
        return z, a


class Scorer:
    """Computes the mean loss and accuracy on each of `splits`, such as training and test rows."""

    def __init__(
        self, network: Network, examples: Examples, splits: Sequence[Array], labels: Array | None
    ) -> None:
        rows = np.concatenate(splits)
        evaluator = BatchedEvaluator(network, examples, rows)
        propagation, output = evaluator.propagation, network.architecture.output
        loss_program, losses = propagation.loss_program
        sample_scores = np.full((*network.ensemble_shape, 2, len(rows)), np.nan)
        self._program = program = Program(network.dtype)
        for forward, valid_columns, row_slice in evaluator.chunks:
            program.extend(forward, loss_program)
            program.record_copy(losses[..., valid_columns], out=sample_scores[..., 0, row_slice])
            if labels is not None:
                predicted_classes = record_predicted_classes(
                    program, output, propagation.output.z.value[..., valid_columns]
                )
                is_correct = np.empty(predicted_classes.shape, bool)
                program(
                    np.equal,
                    predicted_classes,
                    labels[rows[row_slice]].astype(predicted_classes.dtype),
                    out=is_correct,
                )
                program.record_copy(is_correct, out=sample_scores[..., 1, row_slice])
        self._means = np.empty((*network.ensemble_shape, 2, len(splits)))
        sizes = np.resize([float(len(split)) for split in splits], self._means.shape)
        program(
            np.add.reduceat,
            sample_scores,
            np.cumsum([0, *map(len, splits[:-1])]),
            -1,
            None,
            self._means,
        )
        program(np.divide, self._means, sizes, out=self._means)

    def __call__(self) -> Array:
        """Return (..., 2, splits): the losses, then the accuracies (NaN for regression)."""
        self._program.run()
        return self._means.copy()
