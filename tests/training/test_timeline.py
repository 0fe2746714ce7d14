import pytest

from backprop_playground.training.checkpoint import dump_run
from backprop_playground.training.run import TrainingRun
from backprop_playground.training.timeline_parts import SplitCheckpoint, TimelineCodec
from tests.specs import STATEFUL_SPEC, make_network

SMALL_SPEC = {"data": {"name": "moons", "samples": 20}}


@pytest.mark.parametrize(("rewind_epoch", "expected_epoch"), [(0, 25), (32, 57)])
def test_snapshot_density_recovers_after_rewind(rewind_epoch, expected_epoch):
    run = TrainingRun(SMALL_SPEC)
    run.train(1000)
    run.seek_epoch(rewind_epoch)
    run.train(60)
    run.seek_epoch(expected_epoch)
    assert run.trainer.epoch == expected_epoch


def test_parts_restore_whole_timeline_and_are_encoded_once(tmp_path):
    run, codec = TrainingRun(STATEFUL_SPEC), TimelineCodec()
    run.train(5)
    first_parts = codec.encode_parts(run)
    run.patch({"training": {"learning_rate": 0.001}})
    run.train(2)
    parts = codec.encode_parts(run)
    # The new spec, the edited snapshot of epoch 5, and those of epochs 6 and 7.
    assert sum(part is not None for part in parts.values()) == 4
    stored_parts = {key: parts[key] or first_parts[key] for key in sorted(parts)}
    codec = TimelineCodec()
    loaded = codec.decode_run(SplitCheckpoint(dump_run(run, 0), stored_parts), tmp_path)
    assert codec.encode_parts(loaded) == dict.fromkeys(parts)
    for epoch in range(8):
        run.seek_epoch(epoch)
        loaded.seek_epoch(epoch)
        assert loaded.status() == run.status()


def test_large_timeline_is_encoded_completely():
    run = TrainingRun(SMALL_SPEC | {"network": make_network(200, 200)})
    run.train(10)
    assert sum(map(len, TimelineCodec().encode_parts(run).values())) > 11 * 4 * 200 * 200
