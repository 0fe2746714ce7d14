"""Backward compatibility with version 1 links and files. Never regenerate these fixtures."""

from pathlib import Path

import pytest

from backprop_playground import Run
from backprop_playground.exports.links import read_link

FIXTURE_DIRECTORY = Path(__file__).with_name("frozen")
LINKS = (FIXTURE_DIRECTORY / "version1.links").read_text(encoding="ascii").split()


@pytest.mark.parametrize("fragment", LINKS, ids=["built in", "uploaded", "drawn"])
def test_version1_link_replays_to_recorded_loss(fragment, tmp_path):
    link, run = read_link(fragment, tmp_path), Run(data_dir=tmp_path)
    run.replay_edits(link.spec, link.edits)
    status = run.train(updates=link.reached.updates)
    assert status["train_loss"] == pytest.approx(link.reached.train_loss, rel=1e-6)
    assert link.hidden == ["drawer"]
    assert len(run.marks) == len(link.edits) > 0


def test_version1_file_loads_and_resumes_training(tmp_path):
    run = Run.load(FIXTURE_DIRECTORY / "version1.backprop", tmp_path)
    assert [mark["updates"] for mark in run.marks] == [3, 6]
    assert run.scores[0] == pytest.approx(1.09281924, rel=1e-6)
    assert run.train(epochs=2)["train_loss"] == pytest.approx(1.03599816, rel=1e-6)
