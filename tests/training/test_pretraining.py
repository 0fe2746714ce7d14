import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.exports.formats import export_run
from backprop_playground.exports.links import read_link
from backprop_playground.exports.sharing import ShareOptions, share_run
from backprop_playground.probes.views import get_views
from backprop_playground.schema.network import WeightEdit
from backprop_playground.schema.spec import merge_patch
from backprop_playground.text import UserError
from backprop_playground.training.checkpoint import dump_run, load_run

SPEC = {
    "data": {"name": "digits", "test_fraction": 0.8},
    "network": {"hidden": [{"units": units, "activation": "sigmoid"} for units in (12, 8)]},
    "training": {"batch_size": 32, "pretraining": {"kind": "rbm", "epochs": 3}},
}


def create_run(**patch):
    return Run(merge_patch(SPEC, patch))


def assert_same_state(actual, expected):
    np.testing.assert_equal(vars(actual.trainer.get_state()), vars(expected.trainer.get_state()))


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def test_updates_match_contrastive_divergence_formula():
    run = create_run(training={"precision": "float64", "pretraining": {"epochs": 7}})
    pretrainer, data = run.trainer.pretrainer, run.model.data
    inputs = data.inputs / 16
    expected = [(layer["weights"].copy(), layer["biases"].copy()) for layer in run.weights]
    for layer_index, (weights, biases) in enumerate(expected[:-1]):
        parameters = weights, biases, np.zeros(weights.shape[1])
        velocities = [np.zeros_like(parameter) for parameter in parameters]
        for epoch in range(7):
            (rng,) = pretrainer.create_epoch_rngs(7 * layer_index + epoch)
            for rows in np.split(rng.permutation(data.train), [100, 200, 300]):
                v = inputs[rows]
                h = sigmoid(v @ weights.T + biases)
                v2 = sigmoid((h > rng.random(h.T.shape).T) @ weights + parameters[2])
                h2 = sigmoid(v2 @ weights.T + biases)
                weight_change = (h.T @ v - h2.T @ v2) / len(v) - 0.0002 * weights
                changes = weight_change, (h - h2).mean(0), (v - v2).mean(0)
                for parameter, velocity, change in zip(
                    parameters, velocities, changes, strict=True
                ):
                    velocity[...] = (0.5 if epoch < 5 else 0.9) * velocity + 0.1 * change
                    parameter += velocity
        inputs = sigmoid(inputs @ weights.T + biases)
    run.pretrain()
    for layer, (weights, biases) in zip(run.weights, expected, strict=True):
        np.testing.assert_allclose(layer["weights"], weights, atol=1e-12)
        np.testing.assert_allclose(layer["biases"], biases, atol=1e-12)


def test_training_pretrains_first_and_counts_supervised_epochs():
    run = create_run()
    assert run.status()["pretraining"]["finished"] is False
    status = run.train(updates=1)
    assert (status["epoch"], status["updates"], status["message"]) == (0, 1, None)
    assert status["pretraining"] == {
        "layer": 2,
        "layers": 2,
        "epoch": 3,
        "epochs": 3,
        "finished": True,
    }
    run.train(1)
    run.seek_epoch(0)
    pretrained = create_run()
    pretrained.pretrain()
    np.testing.assert_equal(run.weights, pretrained.weights)
    assert run.history["train_loss"][0] == pretrained.status()["train_loss"]


def test_run_resumes_bit_for_bit_after_every_update(tmp_path):
    expected, run = create_run(), create_run()
    expected.train(2)
    while run.trainer.pending_pretrainer:
        run.pretrain(seconds=0)
        run = load_run(Run, dump_run(run), tmp_path)
    run.train(2)
    assert_same_state(run, expected)


def test_saved_file_resumes_during_and_after_pretraining(tmp_path):
    expected, run, path = create_run(), create_run(), tmp_path / "run.backprop"
    expected.train(2)
    run.pretrain(seconds=0)
    for _ in range(2):
        run.save(path)
        run = Run.load(path, tmp_path)
        run.train(1)
    assert_same_state(run, expected)

    run.trainer.pretrainer.get_state_arrays()["pretraining_position"][0] = -1
    run.save(path)
    with pytest.raises(UserError):
        Run.load(path, tmp_path)


@pytest.mark.parametrize(
    ("patch", "expected_epoch"),
    [
        ({"training": {"learning_rate": 0.5}}, 4),
        ({"training": {"optimizer": "adam"}}, 4),
        ({"training": {"pretraining": {"epochs": 2}}}, 0),
        ({"data": {"seed": 3}}, 0),
    ],
)
def test_link_replays_edits_made_during_and_after_pretraining(patch, expected_epoch, tmp_path):
    run = create_run()
    run.pretrain(until_epoch=4)
    run.patch(patch)
    assert run.trainer.pretrainer.epoch == expected_epoch
    edit = WeightEdit(layer=1, unit=0, source=5, value=2.0)
    with pytest.raises(UserError, match="once pre-training has finished"):
        run.set_weights(edit)
    run.pretrain()
    run.set_weights(edit)
    run.train(1)
    run.patch({"training": {"l2": 0.01}})
    run.train(1)
    link, replay = read_link(share_run(run, ShareOptions())["fragment"], tmp_path), Run()
    replay.replay_edits(link.spec, link.edits)
    replay.train(2)
    assert_same_state(replay, run)


def test_link_with_weights_does_not_pretrain_again(tmp_path):
    run = create_run()
    run.train(1)
    copy = Run(read_link(share_run(run, ShareOptions(start="weights"))["fragment"], tmp_path).spec)
    copy.pretrain()
    np.testing.assert_equal(copy.weights, run.weights)


def test_ensemble_matches_single_runs():
    runs = [create_run(seed=seed, training={"precision": "float64"}) for seed in (1, 2)]
    trainer = runs[0].model.resolved_spec.create_trainer([run.spec for run in runs])
    trainer.pretrainer.train()
    for parameters, run in zip(trainer.network.parameters, runs, strict=True):
        run.pretrain()
        np.testing.assert_allclose(parameters, run.model.network.parameters, atol=1e-12)


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"network": {"hidden": []}}, "at least one hidden layer"),
        ({"network": {"hidden": [{"activation": "sigmoid"}, {}]}}, "Change layer 2"),
        ({"network": {"hidden": [{"activation": "sigmoid", "slope": 2}]}}, "Change layer 1"),
        ({"network": {"hidden": [{"type": "conv", "activation": "sigmoid"}]}}, "Change layer 1"),
        ({"data": {"name": "circle"}}, "between 0 and 1"),
    ],
)
def test_unsuitable_spec_is_rejected(patch, message):
    with pytest.raises(UserError, match=message) as error:
        create_run(**patch)
    assert error.value.field == "training.pretraining"


def test_script_export_is_rejected_with_reason():
    with pytest.raises(UserError, match="do not include RBM pre-training"):
        export_run(create_run(), "numpy")


def test_view_reconstructs_through_all_layers_without_side_effects():
    run, expected, view = create_run(), create_run(), get_views()["rbm"]
    run.pretrain(until_epoch=4)
    result = view.compute_view(run, view.params())
    assert (result["layer"], list(map(len, result["errors"]))) == (2, [3, 1])
    values, rbms = result["inputs"].values.reshape(8, 64), run.trainer.pretrainer.rbms
    for rbm in rbms:
        values = sigmoid(values @ rbm.weights[:, :-1].T + rbm.weights[:, -1])
    for rbm in reversed(rbms):
        values = sigmoid(values @ rbm.weights[:, :-1] + rbm.visible_biases.T)
    np.testing.assert_allclose(result["reconstructions"].values.reshape(8, 64), values, atol=1e-5)
    run.train(1)
    expected.train(1)
    assert_same_state(run, expected)


def test_rest_steps_pretrain_first(client):
    session = f"/api/sessions/{client.post('/api/sessions', json=SPEC).json()['id']}"
    status = client.post(f"{session}/steps", json={"epochs": 1}).json()
    assert (status["epoch"], status["pretraining"]["finished"]) == (1, True)
    assert status["train_loss"] == pytest.approx(create_run().train(1)["train_loss"])
