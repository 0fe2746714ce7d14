import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.nn.propagation import Propagation
from backprop_playground.schema.network import WeightEdit
from backprop_playground.text import UserError
from tests.nn.image_specs import IMAGE_LAYER_CASES, make_conv, make_digits_spec, make_pool

DROPOUT_LAYERS = [
    make_conv(2, 3, dropout=0.3, dropconnect=0.3),
    make_pool("average", 3, 2, dropout=0.3),
]
parametrize_layers = pytest.mark.parametrize(
    "hidden", [*IMAGE_LAYER_CASES.values(), DROPOUT_LAYERS], ids=[*IMAGE_LAYER_CASES, "masks"]
)


@parametrize_layers
@pytest.mark.parametrize("training", [False, True])
def test_weight_and_input_gradients_match_central_differences(hidden, training):
    model = Run(make_digits_spec(*hidden, precision="float64")).model
    network, rng = model.network, np.random.default_rng(0)
    network.parameters += rng.normal(0, 0.2, network.parameters.shape)
    mask_rngs = model.trainer.mask_rngs if training else None
    propagation = Propagation(network, 3, mask_rngs, input_requires_grad=True)
    model.resolved_spec.examples.create_loader(propagation.block)(np.arange(3))
    # Noise removes ties between pixels, at which a maximum is not differentiable.
    propagation.inputs.value += rng.normal(0, 0.1, propagation.inputs.value.shape)
    # Run twice, to detect state that leaks from the previous batch.
    for program in (propagation.sample_masks, propagation.forward, propagation.backward) * 2:
        program.run()

    def compute_loss(array, index, value):
        array[index] = value
        propagation.forward.run()
        return propagation.compute_losses().sum()

    for array, negative_gradient in (
        (network.parameters, propagation.negative_gradient),
        (propagation.inputs.value, propagation.inputs.error),
    ):
        for index in list(np.ndindex(array.shape))[:150]:
            value = array[index]
            loss_difference = compute_loss(array, index, value + 1e-6) - compute_loss(
                array, index, value - 1e-6
            )
            array[index] = value
            assert -negative_gradient[index] == pytest.approx(
                loss_difference / 2e-6, rel=1e-4, abs=1e-6
            )


def propagate_first_layer(layer, image, weights=None):
    run = Run(make_digits_spec(layer, precision="float64"))
    if weights:
        run.weights = [weights, run.weights[1]]
    propagation = Propagation(run.model.network, 1, input_requires_grad=True)
    propagation.inputs.value[:, 0] = np.ravel(image)
    propagation.forward.run()
    propagation.backward.run()
    z = propagation.layers[0].z
    return (
        z.view_as_maps(z.value)[..., 0],
        z.view_as_maps(z.error)[..., 0],
        propagation.inputs.error.reshape(8, 8),
    )


def test_convolution_matches_direct_sum():
    rng = np.random.default_rng(1)
    image, filters = rng.normal(size=(8, 8)), rng.normal(size=(2, 1, 3, 3))
    z, _, _ = propagate_first_layer(
        make_conv(2, 3, 2, 1), image, {"weights": filters, "biases": [1, -1]}
    )
    padded = np.pad(image, 1)
    assert z.shape == (2, 4, 4)
    for f, r, k in np.ndindex(z.shape):
        window = padded[2 * r : 2 * r + 3, 2 * k : 2 * k + 3]
        assert z[f, r, k] == pytest.approx((window * filters[f, 0]).sum() + [1, -1][f])


def test_padding_is_ignored_by_max_pool_and_counted_by_average_pool():
    assert (propagate_first_layer(make_pool("max", 3, 2, 1), -np.ones(64))[0] == -1).all()
    z, _, _ = propagate_first_layer(make_pool("average", 3, 2, 1), np.ones(64))
    assert z[0, :2, :2] == pytest.approx(np.array([[4, 6], [6, 9]]) / 9)


def test_max_pool_routes_error_to_first_tied_cell():
    image = np.tile([[0, 1], [1, 1]], (4, 4))
    _, output_error, input_error = propagate_first_layer(make_pool("max", 2, 2), image)
    assert np.array_equal(input_error[::2, 1::2], output_error[0])
    assert np.count_nonzero(input_error) == 16


@parametrize_layers
def test_image_ensemble_matches_individual_runs(hidden):
    spec = make_digits_spec(*hidden, precision="float64")
    runs = [Run(spec | {"seed": seed}) for seed in (1, 2)]
    ensemble = runs[0].model.resolved_spec.create_trainer([run.spec for run in runs])
    ensemble.run_updates(3)
    for run, parameters in zip(runs, ensemble.network.parameters, strict=True):
        run.train_until(until_update=3)
        assert parameters == pytest.approx(run.model.network.parameters, abs=1e-12)


def test_image_run_has_public_weight_shapes_and_resumes_exactly(tmp_path):
    hidden = make_conv(3, 3, batch_norm=True, dropout=0.2), make_conv(2, 2), make_pool("max", 2, 1)
    run = Run(make_digits_spec(*hidden, optimizer="momentum"))
    run.train(updates=4)
    run.weights = run.weights
    assert run.weights[1]["weights"].shape == (2, 3, 2, 2)
    assert run.weights[2] == {}
    with pytest.raises(UserError, match="is a pool"):
        run.set_weights(WeightEdit(layer=3, unit=0, value=1))
    run.save(tmp_path / "run")
    resumed = Run.load(tmp_path / "run")
    assert resumed.train(updates=4) == run.train(updates=4)


@pytest.mark.parametrize(
    ("spec", "field", "expected_text"),
    [
        (
            make_digits_spec(make_conv(2, 5), make_conv(2, 5)),
            "1.size",
            "⌊(4 + 2 × 0 − 5) / 1⌋ + 1 = 0",
        ),
        (
            make_digits_spec(make_conv(2, 8), make_pool("max", 2, 2)),
            "1.size",
            "Layer 2: a window of 2",
        ),
        (make_digits_spec({"units": 9}, make_conv(2, 3)), "1.type", "a row of 9 numbers"),
        (make_digits_spec(make_pool("max", 3, 1, 2)), "0.padding", "2 × 2 > 3"),
        (make_digits_spec(make_conv(2, 3, shortcut=1)), "0.shortcut", "2 × 6 × 6 values but"),
        (make_digits_spec({"type": "lstm"}), "0", "dense, conv, pool"),
        (make_digits_spec({"type": "pool", "filters": 2}), "0.filters", "no such field"),
        ({"network": {"hidden": [make_conv(2, 1)]}}, "0.type", "a row of 2 numbers"),
        (make_digits_spec(make_conv(512, 1, 1, 16), make_pool("max", 32, 8)), "", "too large"),
    ],
)
def test_invalid_shape_error_names_field_and_sizes(spec, field, expected_text):
    with pytest.raises(UserError) as error_info:
        Run(spec)
    assert error_info.value.field == f"network.hidden.{field}".rstrip(".")
    assert expected_text in str(error_info.value)


def test_momentum_is_flushed_before_becoming_subnormal():
    trainer = Run(
        make_digits_spec({"units": 160}, optimizer="momentum", batch_size=1)
    ).model.trainer
    (velocity,) = trainer.optimizer_state
    velocity[0] = 1e-28  # The top left pixel is blank in every digit.
    trainer.run_updates(256)
    assert velocity[0] == 0


def test_strided_subset_of_split_contains_all_classes():
    data = Run(make_digits_spec()).model.data
    for split in data.train, data.test:
        counts = np.bincount(data.targets[split[::10]], minlength=10)
        assert 0 < counts.min() <= counts.max() < 20
