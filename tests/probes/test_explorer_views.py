"""Deconvolution, occlusion, the sliding filter and the filter gradient."""

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.text import UserError
from tests.nn.image_specs import IMAGE_LAYER_CASES, make_conv, make_digits_spec, make_pool
from tests.probes.view_helpers import compute_view


def create_run(*hidden):
    run = Run(make_digits_spec(*hidden, precision="float64"))
    run.train(updates=3)
    return run


def apply_transposed_filters(filters, signal):
    """Reference for 3 x 3 filters with stride 1 and padding 1."""
    result = np.zeros((filters.shape[1], signal.shape[1] + 2, signal.shape[2] + 2))
    for (unit, row, column), value in np.ndenumerate(signal):
        result[:, row : row + 3, column : column + 3] += value * filters[unit]
    return result[:, 1:-1, 1:-1]


def test_projection_unpools_by_switches_and_rectifies_descending_signal():
    run = create_run(make_conv(3, 3, 1, 1), make_pool("max", 2, 2), make_conv(2, 3, 1, 1))
    first, _, last, _ = run.trace(0, part="test")["layers"]
    unit, row, column = map(int, np.unravel_index(last["a"].argmax(), last["a"].shape))
    signal = np.zeros_like(last["a"])
    signal[unit, row, column] = last["a"].max()
    unpooled = np.zeros_like(first["a"])
    pooled = apply_transposed_filters(run.weights[2]["weights"], signal)
    for (channel, top, left), value in np.ndenumerate(pooled):
        window = np.s_[channel, 2 * top : 2 * top + 2, 2 * left : 2 * left + 2]
        unpooled[window].flat[first["a"][window].argmax()] = value
    assert (unpooled < 0).any()
    (expected,) = apply_transposed_filters(run.weights[0]["weights"], unpooled.clip(0))
    view = compute_view(run, "deconvolution", layer=3, unit=unit)
    assert view["cell"] == 4 * row + column
    assert view["projection"] == pytest.approx(expected, abs=1e-12)


def test_projection_of_linear_network_is_scaled_saliency():
    options = {"activation": "linear", "batch_norm": True}
    run = create_run(
        make_conv(2, 3, 1, 1, **options),
        make_conv(2, 3, 1, 1, shortcut=1, **options),
        make_pool("average", 2, 2),
    )
    view = compute_view(run, "deconvolution", layer=4, unit=7)
    saliency = compute_view(run, "feature_maps", target=7)["saliency"].values[0]
    assert view["projection"] == pytest.approx(view["map"].item() * saliency, abs=1e-12)


@pytest.mark.parametrize("hidden", IMAGE_LAYER_CASES.values(), ids=list(IMAGE_LAYER_CASES))
def test_every_layer_projects_and_every_filter_sums_over_windows(hidden):
    run = create_run(*hidden)
    for layer, traced in enumerate(run.trace(0, part="test")["layers"], 1):
        top = compute_view(run, "top_projections", layer=layer, count=2)
        single = compute_view(run, "deconvolution", layer=layer, index=int(top["indexes"][1]))
        assert top["projections"][1] == pytest.approx(single["projection"], abs=1e-9)
        if traced["weight_gradients"].ndim == 4:
            expected = traced["weight_gradients"][-1, -1]
            unit, channel = (count - 1 for count in traced["weight_gradients"].shape[:2])
            view = compute_view(run, "filter_gradient", layer=layer, unit=unit, channel=channel)
            assert view["partial_sum"] == pytest.approx(expected, abs=1e-12)
            assert view["gradient"] == pytest.approx(expected, abs=1e-12)


def test_occlusion_matches_prediction_for_covered_image():
    run = create_run(make_conv(2, 3))
    view = compute_view(run, "occlusion", index=5, size=4, target=2)
    covered = view["pixels"].copy()
    covered[1:5, 3:7] = 0
    uncovered_outputs, outputs = run.predict([view["pixels"].ravel(), covered.ravel()])
    assert view["outputs"].shape == (5, 5)
    assert (view["baseline"], view["outputs"][1, 3]) == pytest.approx(
        (uncovered_outputs[2], outputs[2])
    )
    assert view["predictions"][1, 3] == outputs.argmax()


def test_sliding_filter_applies_stride_and_padding_without_flipping_kernel():
    view = compute_view(
        create_run(), "sliding_filter", kernel=[[0, 2], [0, 0]], stride=2, padding=1
    )
    assert view["map"].any()
    assert view["map"] == pytest.approx(2 * view["inputs"][::2, 1::2])


@pytest.mark.parametrize(
    ("name", "params", "field"),
    [
        ("sliding_filter", {"kernel": [[1, 2]]}, "kernel"),
        ("occlusion", {"size": 9}, "size"),
        ("occlusion", {"target": 10}, "target"),
        ("deconvolution", {"cell": 36}, "cell"),
        ("filter_gradient", {"layer": 2}, "layer"),
        ("filter_gradient", {"channel": 1}, "channel"),
        ("filter_gradient", {"window": 36}, "window"),
    ],
)
def test_invalid_parameter_is_named(name, params, field):
    with pytest.raises(UserError) as error:
        compute_view(Run(make_digits_spec(make_conv(2, 3))), name, **params)
    assert error.value.field == field
