"""Replaying a link reproduces its author's training run exactly."""

from functools import partial

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.exports.links import read_link
from backprop_playground.exports.sharing import ShareOptions, share_run
from backprop_playground.schema.network import WeightEdit
from backprop_playground.sessions.quotas import AdmissionPolicy
from backprop_playground.text import UserError
from backprop_playground.training import edit_log
from backprop_playground.training.checkpoint import dump_run, load_run
from backprop_playground.training.edit_log import Edit
from backprop_playground.training.saved_file import decode_run_file, encode_run_file
from backprop_playground.workers.clients import Client
from tests.specs import DIVERGING_SPEC, STATEFUL_SPEC, make_network

PATCHES = [
    {"training": {"learning_rate": 0.2}},
    {"training": {"learning_rate": 1e6, "l2": 1000}},
    {"training": {"learning_rate": 0.01, "l2": 0}},
    {"training": {"optimizer": "momentum"}},
    {"training": {"optimizer": "adam", "shuffle": False}},
    {"training": {"batch_size": 7}},
    {"training": {"target_loss": 50}},
    {"training": {"target_loss": None}},
    {"data": {"noise": 0.3}},
    {"data": {"test_fraction": 0.2}},
    {"data": {"inputs": [[0, 1], [2, 3], [-1, 2], [4, 4]], "targets": [0, 1, 2, 1]}},
    {"data": {"name": "blobs", "samples": 30}},
    {"network": make_network(5, 5, activation="sigmoid")},
    {"seed": 9},
]
ACTIONS = st.one_of(
    st.tuples(st.just("train"), st.integers(1, 12)),
    st.tuples(st.just("patch"), st.sampled_from(PATCHES)),
    st.tuples(st.just("weight"), st.floats(-2, 2)),
    st.tuples(st.just("seek"), st.integers(0, 4)),
    st.tuples(st.just("restore"), st.none()),
)


def apply_actions(actions):
    run = Run(STATEFUL_SPEC)
    for action, value in actions:
        if action == "train":
            run.train(updates=value)
        elif action == "weight":
            run.set_weights(WeightEdit(layer=1, unit=2, source=0, value=value))
        elif action == "seek":
            run.seek_epoch(value)
        elif action == "restore":
            run = load_run(Run, decode_run_file(encode_run_file(run), run.data_dir), run.data_dir)
        elif "inputs" not in run.spec.data.model_fields_set or "noise" not in value.get("data", {}):
            run.patch(value)
    return run


def open_shared_run(author, **options):
    link = read_link(share_run(author, ShareOptions(**options))["fragment"], author.data_dir)
    run = Run()
    run.replay_edits(link.spec, link.edits)
    return run


def assert_runs_equal(run, author):
    assert run.spec == author.spec
    assert run.model.trainer.updates == author.model.trainer.updates
    assert np.array_equal(run.model.network.parameters, author.model.network.parameters)


DIVERGE_AND_RECOVER = [("patch", PATCHES[1]), ("train", 12), ("patch", PATCHES[2]), ("train", 9)]


@given(st.lists(ACTIONS, min_size=4, max_size=14))
@example([("train", 4), *DIVERGE_AND_RECOVER])
@example([("weight", 1.0), ("train", 9), ("patch", PATCHES[0]), ("seek", 0), ("train", 3)])
def test_replay_reproduces_weights_for_any_action_sequence(actions):
    author = apply_actions(actions)
    run, updates = open_shared_run(author, start="replay"), author.model.trainer.updates
    run.train(updates=updates // 2)
    run = load_run(Run, dump_run(run, 0), run.data_dir)
    run.train_until(until_update=updates)
    # An edit made after a divergence stays pending until the replay also diverges.
    while run.edit_log.coming:
        run.train_until(until_update=updates + 1, seconds=0)
    assert_runs_equal(run, author)


@pytest.fixture
def author():
    return apply_actions(
        [("train", 8), ("patch", PATCHES[0]), ("train", 8), ("weight", 1.0), ("train", 4)]
    )


def test_replay_reproduces_history_and_marks(author):
    run = open_shared_run(author)
    assert run.spec.training.learning_rate == 0.01
    run.train(updates=20)
    assert np.array_equal(run.score_history.rows, author.score_history.rows, equal_nan=True)
    assert run.marks == author.marks


@pytest.mark.parametrize("rewind", [Run.restart, lambda run: run.seek_epoch(1)])
def test_replay_reapplies_edits_after_rewind(author, rewind):
    run = open_shared_run(author)
    run.train(updates=20)
    rewind(run)
    run.train_until(until_update=20)
    assert_runs_equal(run, author)


def test_manual_edit_cancels_replay(author):
    run = open_shared_run(author)
    run.train(updates=2)
    run.patch({"training": {"learning_rate": 0.05}})
    run.train(updates=18)
    assert (run.spec.training.learning_rate, run.edit_log.coming) == (0.05, None)


def test_reshared_link_includes_pending_edits(author):
    run = open_shared_run(open_shared_run(author))
    run.train(updates=20)
    assert_runs_equal(run, author)


def test_settings_and_weights_start_modes_use_current_state(author):
    settings_run, weights_run = (
        open_shared_run(author, start="settings"),
        open_shared_run(author, start="weights"),
    )
    assert settings_run.spec == author.spec
    assert not settings_run.edit_log.coming
    assert np.array_equal(weights_run.scores, author.scores, equal_nan=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"training.learning_rate": -1},
        {"data.no.such": 1},
        {"data.samples": 20_000},
        {"data.features": {"splices": [[0.5]]}},
    ],
    ids=["out of range", "no such field", "over quota", "invalid splice"],
)
def test_invalid_edit_marks_replay_as_failed(changes):
    run = Run(
        {"network": make_network(64, 64)},
        validate_spec=partial(AdmissionPolicy(Client(), 99, 99, None).check_spec, False),
    )
    start = run.spec
    run.replay_edits(start, [Edit(epoch=0, updates=1, changes=changes)])
    assert run.train(updates=3)["updates"] == 3
    assert (run.spec, run.edit_log.failed) == (start, True)


def test_point_edits_replay_from_compact_edit_log():
    rng = np.random.default_rng(0)
    points = [([0.0, 0.0], 0), ([1.0, 1.0], 1)]

    def build_data_spec():
        return {
            "data": {
                "inputs": [coordinates for coordinates, _ in points],
                "targets": [label for _, label in points],
            }
        }

    author = Run(build_data_spec())
    for stroke in range(100):
        author.train(updates=3)
        for coordinates in rng.uniform(-6, 6, (4, 2)).round(2).tolist():
            points.insert(rng.integers(len(points) + 1), (coordinates, stroke % 2))
        del points[rng.integers(len(points))]
        author.patch(build_data_spec())
    assert max(edit.byte_count for edit in author.edit_log.edits) < 300
    assert open_shared_run(author).spec == author.spec, (
        "by default, a link must contain all drawn points"
    )
    run = open_shared_run(author, start="replay")
    run.train(updates=300)
    assert_runs_equal(run, author)


def test_share_rejects_replay_beyond_edit_limit(monkeypatch):
    monkeypatch.setattr(edit_log, "MAX_EDITS", 2)
    run = Run(DIVERGING_SPEC | {"training": {}})
    for rate in (0.01, 0.02, 0.001):
        run.train(epochs=2)
        run.patch({"training": {"learning_rate": rate}})
    shared = share_run(run, ShareOptions())
    assert (shared["start"], shared["replayable"]) == ("settings", False)
    with pytest.raises(UserError, match="more edits than a link can replay"):
        share_run(run, ShareOptions(start="replay"))
    run.seek_epoch(5)
    assert share_run(run, ShareOptions())["start"] == "replay"
