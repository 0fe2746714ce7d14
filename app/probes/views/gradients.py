"""Each layer's gradient magnitude over time, histograms, and dead and saturated unit counts."""

from typing import Any

import numpy as np

from ...nn.program import Array
from ...schema.fields import StrictModel
from ...schema.spec import Spec
from ...text import UserError
from ...training.resolved_spec import ResolvedSpec
from ...training.run import TrainingRun
from ...training.timeline import TimelineSnapshot
from ..gradient_probe import GradientProbe
from ..snapshots import get_fractional_epoch, select_earlier_snapshots

FRAME_INTERVAL = 10
_MAX_HISTOGRAM_VALUES = 20_000
_HISTORY_BUDGET_SECONDS = 0.02
_Z_PERCENTILES = (15, 50, 85)
_ACTIVATION_RANGES = {
    "sigmoid": (0, 1),
    "softmax": (0, 1),
    "step": (0, 1),
    "tanh": (-1, 1),
    "sine": (-1, 1),
}

Params = StrictModel


def _compute_histogram(values: Array, bounds: tuple[float, float] | None) -> dict[str, Any]:
    """Return the fractions in equal bins from `low` to `high`. Large arrays are strided."""
    values = values.ravel()[:: values.size // _MAX_HISTOGRAM_VALUES | 1]
    values = values[np.isfinite(values)]
    max_magnitude = float(np.abs(values).max(initial=0)) or 1.0
    low, high = bounds or (
        -max_magnitude if values.min(initial=0) < 0 or not values.any() else 0,
        max_magnitude,
    )
    bin_count = 25 if len(values) >= 100 else 11
    bin_positions = (values / max_magnitude - low / max_magnitude) * (
        bin_count / (high / max_magnitude - low / max_magnitude)
    )
    counts = np.bincount(bin_positions.astype(int).clip(0, bin_count - 1), minlength=bin_count)
    return {"low": low, "high": high, "shares": counts / max(len(values), 1)}


def _get_structure_key(spec: Spec) -> object:
    return spec.network.hidden, spec.network.output, spec.training.loss


def _create_probe(run: TrainingRun, spec: Spec) -> GradientProbe | None:
    """Create a probe for the earlier `spec` on the current data, or None if incompatible."""
    resolved_spec = run.model.resolved_spec
    try:
        earlier_spec = ResolvedSpec.from_spec(
            spec.model_copy(update={"data": run.spec.data}), run.data_dir, resolved_spec
        )
    except UserError:
        return None
    return (
        GradientProbe(earlier_spec)
        if earlier_spec.architecture.shapes == resolved_spec.architecture.shapes
        else None
    )


def _measure_layers(probe: GradientProbe) -> Array:
    """Return, as (5, layers), the RMS weight gradient, the RMS delta and the percentiles of z."""
    first_unit_z = (
        tensors.z.value.reshape(tensors.z.shape[0], -1)[0] for tensors in probe.propagation.layers
    )
    percentiles = np.transpose([np.percentile(z, _Z_PERCENTILES) for z in first_unit_z])
    return np.array([probe.compute_gradient_rms(), probe.compute_delta_rms(), *percentiles])


def _compute_gradient_history(
    run: TrainingRun, current_probe: GradientProbe
) -> list[tuple[TimelineSnapshot, Array]]:
    """Results are cached by snapshot id. The cache references each snapshot, so ids stay unique."""
    seconds_per_snapshot = 6 * run.model.resolved_spec.estimate_forward_seconds(
        len(current_probe.rows)
    )
    cached = {
        id(snapshot): magnitudes for snapshot, magnitudes in run.model.cache.get("past_sizes", [])
    }
    probe: GradientProbe | None = current_probe
    structure_key, measured = _get_structure_key(run.spec), []
    for snapshot in reversed(
        select_earlier_snapshots(run, max(int(_HISTORY_BUDGET_SECONDS / seconds_per_snapshot), 6))
    ):
        if id(snapshot) not in cached:
            if _get_structure_key(snapshot.spec) != structure_key:
                structure_key, probe = (
                    _get_structure_key(snapshot.spec),
                    _create_probe(run, snapshot.spec),
                )
            if probe is None:
                break
            cached[id(snapshot)] = _measure_layers(
                probe.evaluate_at(snapshot.trainer_state.arrays["parameters"])
            )
        measured.append((snapshot, cached[id(snapshot)]))
    run.model.cache["past_sizes"] = measured
    return measured[::-1]


@np.errstate(all="ignore")
def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """Magnitudes are root mean squares. `log_sizes[layer][i]` is the log10 at `epochs[i]`.

    `z_percentiles[layer]` has the 15th, 50th and 85th percentiles of its first unit's z over time.
    """
    probe = GradientProbe.from_run(run)
    magnitudes, unit_statistics = _measure_layers(probe), probe.compute_unit_statistics()
    layers = [
        {
            "activation": layer.activation,
            "units": tensors.z.shape[0],
            "gradient": magnitude,
            "delta": delta,
            "weights": _compute_histogram(values["weights"][:, :-1], None),
            "activations": _compute_histogram(
                tensors.activated.value, _ACTIVATION_RANGES.get(layer.activation)
            ),
            "dead": statistics.dead if statistics else 0,
            "saturated": statistics.saturated if statistics else 0,
        }
        for layer, tensors, values, magnitude, delta, statistics in zip(
            probe.network.architecture.layers,
            probe.propagation.layers,
            probe.network.layers,
            magnitudes[0].tolist(),
            magnitudes[1].tolist(),
            [*unit_statistics, None],
            strict=True,
        )
    ]
    history = _compute_gradient_history(run, probe)
    measurements = np.array([*(earlier for _, earlier in history), magnitudes])
    log_magnitudes = np.log10(measurements[:, :2])
    return {
        "rows": len(probe.rows),
        "layers": layers,
        "epochs": np.array(
            [*(snapshot.epoch for snapshot, _ in history), get_fractional_epoch(run)]
        ),
        "log_sizes": log_magnitudes[:, 0].T,
        "log_deltas": log_magnitudes[:, 1].T,
        "z_percentiles": measurements[:, 2:].T,
    }
