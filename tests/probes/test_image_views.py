from pathlib import Path

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.commands.train import read_json
from backprop_playground.data.images.handwriting import rasterize_mnist
from backprop_playground.probes.views import get_views
from backprop_playground.schema.fields import parse_model
from backprop_playground.schema.image_presets import get_image_presets
from backprop_playground.schema.spec import Spec
from backprop_playground.text import UserError
from tests.nn.image_specs import IMAGE_LAYER_CASES, make_conv, make_digits_spec, make_pool
from tests.probes.digit_strokes import STROKES, UNCROSSED_SEVENS, get_digit_strokes, shear_strokes

IMAGE_VIEW_NAMES = "pictures", "filters", "feature_maps", "map_cell", "top_patches", "misread"


def compute_view(run, name, **params):
    definition = get_views()[name]
    return definition.compute_view(run, parse_model(definition.params, params))


@pytest.fixture(scope="module")
def lenet():
    run = Run(get_image_presets("digits")["lenet"])
    run.train(15)
    return run


@pytest.mark.parametrize("digit", range(10))
def test_drawing_prediction_is_invariant_to_position_and_scale(lenet, digit):
    large = compute_view(lenet, "feature_maps", strokes=get_digit_strokes(digit, 300))
    tiny = compute_view(lenet, "feature_maps", strokes=get_digit_strokes(digit, 20, 270, 5))
    assert large["picked"] == tiny["picked"] == digit


@pytest.mark.parametrize(
    ("digit", "strokes"), [*STROKES.items(), *((7, seven) for seven in UNCROSSED_SEVENS)]
)
def test_drawing_prediction_is_invariant_to_slant(lenet, digit, strokes):
    for slant in -0.3, 0, 0.3, 0.6:
        assert (
            compute_view(lenet, "feature_maps", strokes=shear_strokes(strokes, slant))["picked"]
            == digit
        )


@pytest.mark.parametrize("digit", range(10))
def test_drawing_has_mnist_bounding_box_and_centre(digit):
    image = rasterize_mnist(get_digit_strokes(digit, 35, 200, -80))
    assert 19 <= np.count_nonzero(image.max(axis=1) > 127) <= 21
    for profile in image.sum(axis=0), image.sum(axis=1):
        assert np.average(np.arange(28), weights=profile) == pytest.approx(14, abs=0.1)


@pytest.mark.parametrize("strokes", [[[[3, 4]]], [[[0, 0], [9, 0]]], [[[1, 1], [1, 1]]]])
def test_degenerate_strokes_produce_valid_image(lenet, strokes):
    assert rasterize_mnist(strokes).max() > 200
    assert compute_view(lenet, "feature_maps", strokes=strokes)["outputs"].sum() == pytest.approx(1)


def test_saliency_matches_finite_differences():
    run = Run(
        make_digits_spec(
            make_conv(3, 3, activation="tanh"), make_pool("average", 3, 2), precision="float64"
        )
    )
    run.patch({"network": {"output": "linear"}})
    result = compute_view(run, "feature_maps", index=4, target=7)
    perturbed = result["pixels"].ravel() + 1e-5 * result["white"] * np.eye(64)
    slopes = (run.predict(perturbed)[:, 7] - result["outputs"][7]) / 1e-5
    assert result["saliency"].values.ravel() == pytest.approx(slopes, abs=1e-5)


def test_map_cell_sums_match_activation(lenet):
    maps = compute_view(lenet, "feature_maps", index=3)["layers"]
    cell = compute_view(lenet, "map_cell", index=3, layer=3, unit=5, row=0, column=2)
    assert np.isnan(cell["window"][:, 0]).all()
    assert np.array_equal(cell["window"][:, 1:], maps[1].values[0, :, :2, 1:])
    assert cell["sums"].sum() + cell["bias"] == pytest.approx(cell["z"], abs=1e-5)
    assert cell["a"] == max(cell["z"], 0) == maps[2].values[0, 5, 0, 2]
    assert cell["field"] == {"top": -3, "left": 1, "size": 8}
    pooled = compute_view(lenet, "map_cell", index=3, layer=2, unit=1, row=1, column=2)
    assert pooled["window"].max() == pooled["a"]


def test_top_patches_have_largest_z(lenet):
    result = compute_view(lenet, "top_patches", layer=1, unit=2)
    kernel, bias = (lenet.weights[0][name][2] for name in ("weights", "biases"))
    padded = np.pad(lenet.data["test"]["inputs"].reshape(-1, 8, 8) / 16, [(0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    z = (windows * kernel).sum(axis=(-1, -2)) + bias
    assert result["z"] == pytest.approx(np.sort(z.max(axis=(1, 2)))[::-1][:8], abs=1e-5)
    for index, box, peak in zip(result["indexes"], result["boxes"], result["z"], strict=True):
        assert z[index, box["top"] + 1, box["left"] + 1] == pytest.approx(peak, abs=1e-5)


def test_misread_indices_refer_to_misclassified_images(lenet):
    misread = compute_view(lenet, "misread")
    accuracy = misread["confusion"].trace() / misread["rows"]
    assert accuracy == pytest.approx(lenet.status()["test_accuracy"])
    assert len(misread["mistakes"]) == misread["rows"] - misread["confusion"].trace() > 0
    for index, label, predicted_class in misread["mistakes"].tolist():
        result = compute_view(lenet, "feature_maps", index=index)
        assert (result["label"], result["picked"]) == (label, predicted_class)


@pytest.mark.parametrize(
    "hidden", [[], IMAGE_LAYER_CASES["pooling the pixels"], IMAGE_LAYER_CASES["shortcuts"]]
)
def test_views_have_no_side_effects_on_image_run(hidden):
    probed, reference = (Run(make_digits_spec(*hidden)) for _ in range(2))
    probed.train(updates=2)
    succeeded = set()
    with np.errstate(all="ignore"):
        for name in get_views():
            try:
                compute_view(probed, name)
                succeeded.add(name)
            except UserError:
                pass
    assert succeeded >= set(IMAGE_VIEW_NAMES) - (set() if hidden else {"map_cell"})
    assert succeeded.isdisjoint({"boundary", "points", "units", "unit"})
    assert probed.train(updates=2) == reference.train(updates=4)


@pytest.mark.parametrize("name", IMAGE_VIEW_NAMES)
def test_image_views_reject_point_data(name):
    with pytest.raises(UserError, match="is for pictures"):
        compute_view(Run(), name)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("pictures", {"indexes": [0, 10**30]}),
        ("feature_maps", {"index": 359}),
        ("feature_maps", {"target": 10}),
        ("feature_maps", {"strokes": [[[0, 0]] * 400] * 2}),
        ("map_cell", {"layer": 5}),
        ("map_cell", {"row": 8}),
        ("top_patches", {"unit": 8}),
        ("top_patches", {"layer": 7}),
    ],
)
def test_out_of_range_parameter_error_names_field(lenet, name, params):
    with pytest.raises(UserError) as raised:
        compute_view(lenet, name, **params)
    assert [raised.value.field] == list(params)


def fetch_layer_sizes(client, body):
    return client.post("/api/images/sizes", json=body).json()


def test_reference_network_sizes_match_publications(client):
    catalog = client.get("/api/images").json()
    zfnet, alexnet = (
        fetch_layer_sizes(client, catalog["giants"][name])["layers"]
        for name in ("zfnet", "alexnet")
    )
    assert [layer["shape"][-1] for layer in zfnet] == [
        110,
        55,
        26,
        13,
        13,
        13,
        13,
        6,
        4096,
        4096,
        1000,
    ]
    assert [layer["receptive_field"] for layer in alexnet[:9]] == [
        11,
        19,
        51,
        67,
        99,
        131,
        163,
        195,
        None,
    ]
    assert sum(layer["parameters"] for layer in alexnet) == 62_378_344
    lenet = fetch_layer_sizes(
        client, {"hidden": catalog["presets"]["mnist"]["lenet"]["network"]["hidden"]}
    )
    assert [layer["parameters"] for layer in lenet["layers"]] == [
        156,
        0,
        2416,
        0,
        48120,
        10164,
        850,
    ]


def test_sizes_stop_at_first_invalid_layer(client):
    result = fetch_layer_sizes(
        client, {"side": 8, "hidden": [make_conv(2, 5), make_conv(2, 5), make_conv(2, 1)]}
    )
    assert [layer["shape"] for layer in result["layers"]] == [[2, 4, 4]]
    assert result["problem"]["field"] == "network.hidden.1.size"


def test_misread_route_evaluates_full_test_split(server):
    session = server.create_session(make_digits_spec(make_conv(2, 3)))
    status = server.client.post(f"{session}/steps", json={"epochs": 1}).json()
    misread = server.client.post(f"{session}/misread").json()
    assert np.trace(misread["confusion"]) / 898 == pytest.approx(status["test_accuracy"])
    assert server.client.get(f"{session}/boundary").json()["code"] == "images.errors.no_plane"


def test_mnist_example_specs_are_valid():
    files = list((Path(__file__).parents[2] / "examples").glob("mnist-*.json"))
    assert [parse_model(Spec, read_json(file)).data.name for file in files] == ["mnist"] * 5
