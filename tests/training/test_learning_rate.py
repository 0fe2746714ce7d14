"""A learning rate edit keeps the recorded programs."""

import pytest

from backprop_playground import Run
from backprop_playground.text import UserError
from tests.specs import STATEFUL_SPEC

RATE_PATCH = {"training": {"learning_rate": 0.05}}


def test_rate_edit_keeps_trainer_and_equals_rebuilt_model():
    run = Run(STATEFUL_SPEC)
    run.train(updates=13)
    trainer = run.trainer
    run.patch(RATE_PATCH)
    assert run.trainer is trainer
    rebuilt_trainer = run.model.fork().trainer
    for _ in range(4):
        trainer.run_updates(2)
        rebuilt_trainer.run_updates(2)
    assert trainer.network.parameters.tobytes() == rebuilt_trainer.network.parameters.tobytes()


def test_rejected_rate_edit_changes_nothing():
    def reject_spec(resolved_spec):
        raise UserError("errors.session.busy")

    run = Run(STATEFUL_SPEC)
    run.validate_spec = reject_spec
    with pytest.raises(UserError):
        run.patch(RATE_PATCH)
    assert run.trainer.config.rates == (run.spec.training.learning_rate,) == (0.01,)
