import pytest

from backprop_playground.schema.network import WeightEdit
from backprop_playground.training import verification
from backprop_playground.training.checkpoint import dump_run
from backprop_playground.training.run import TrainingRun


def verify_run(run):
    job = verification.verify_checkpoint(dump_run(run), run.data_dir)
    try:
        while True:
            next(job)
    except StopIteration as stop:
        return stop.value


@pytest.fixture
def run(tmp_path):
    run = TrainingRun({}, tmp_path)
    run.train(3)
    return run


def test_run_with_edits_and_rewind_is_verified(run):
    run.patch({"training": {"learning_rate": 0.2}})
    run.train(updates=7)
    run.patch({"training": {"optimizer": "adam"}})
    run.train(6)
    run.seek_epoch(5)
    run.train(2)
    run.patch({"data": {"noise": 0.3}})
    assert verify_run(run) == "verified"


@pytest.mark.parametrize(
    ("training", "state"),
    [({"target_loss": 0.3}, "converged"), ({"learning_rate": 100}, "diverged")],
)
def test_halted_run_is_verified(tmp_path, training, state):
    network = {"hidden": [{"units": 4, "activation": "linear" if state == "diverged" else "tanh"}]}
    run = TrainingRun({"network": network, "training": training}, tmp_path)
    assert run.train(300)["state"] == state
    assert verify_run(run) == "verified"


def test_weights_that_training_did_not_produce_differ(run):
    run.trainer.network.parameters[..., 0] += 0.01
    assert verify_run(run) == "differs"


def test_curve_that_training_did_not_produce_differs(run):
    run.score_history.rows[1, 1] /= 2
    assert verify_run(run) == "differs"


def test_hand_set_weight_is_reported(run):
    run.set_weights(WeightEdit(layer=1, unit=0, source=0, value=2))
    run.train(1)
    assert verify_run(run) == "own_weights"


def test_runs_past_the_limits_are_not_replayed(run, monkeypatch):
    monkeypatch.setattr(verification, "MAX_REPLAY_SECONDS", 0)
    assert verify_run(run) == "too_long"
    run.edit_log.full_at = 1
    assert verify_run(run) == "too_many_edits"
