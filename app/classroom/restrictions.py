"""Restrictions that a challenge or a paused class puts on a session."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..schema.field_policy import FieldPolicy
from ..schema.spec import Spec
from ..sessions.proxy import SessionProxy
from ..sessions.session import EpochLimit
from ..text import UserError
from ..training.patching import apply_user_patch
from ..training.resolved_spec import ResolvedSpec
from ..training.run import SpecValidator, TrainingRun
from .assignments import Assignment

# The spec guard checks these edits. Others, such as setting weights, would bypass it.
_GUARDED_EDITS = (
    apply_user_patch,
    TrainingRun.replace_spec,
    TrainingRun.restart,
    TrainingRun.seek_epoch,
)


def _check_challenge_spec(
    initial_spec: Spec, policy: FieldPolicy, max_parameters: int, resolved_spec: ResolvedSpec
) -> None:
    spec = resolved_spec.spec
    if spec.data.model_copy(update={"features": initial_spec.data.features}) != initial_spec.data:
        raise UserError("class.errors.data_fixed", field="data", status=403)
    # Pretrained weights, or epochs of pre-training, would bypass the epoch limit.
    if spec.network.weights not in (None, initial_spec.network.weights):
        raise UserError("class.errors.own_weights", field="network.weights", status=403)
    if spec.training.pretraining not in (None, initial_spec.training.pretraining):
        raise UserError("class.errors.locked", field="training.pretraining", status=403)
    if violations := policy.find_violations(initial_spec, spec):
        raise UserError("class.errors.locked", field=violations[0], status=403)
    if (parameter_count := resolved_spec.architecture.parameter_count) > max_parameters:
        raise UserError(
            "class.errors.parameters",
            field="network.hidden",
            status=403,
            found=parameter_count,
            most=max_parameters,
        )


def make_spec_guard(assignment: Assignment | None) -> SpecValidator | None:
    """Return a picklable validator of a challenge's rules, or None for other assignments."""
    if not (assignment and assignment.spec and assignment.rules):
        return None
    policy = FieldPolicy.from_locked(assignment.rules.locked)
    return partial(_check_challenge_spec, assignment.spec, policy, assignment.rules.max_parameters)


def make_epoch_limit(assignment: Assignment | None) -> EpochLimit | None:
    if not (assignment and assignment.rules):
        return None
    max_epochs = assignment.rules.max_epochs
    return EpochLimit(
        max_epochs, UserError("class.errors.epochs_spent", status=403, most=max_epochs)
    )


@dataclass(frozen=True)
class StudentSessionProxy(SessionProxy):
    is_class_paused: bool = False

    def check_can_train(self) -> None:
        if self.is_class_paused:
            raise UserError("class.errors.paused", status=423)

    def check_can_edit(self, function: Callable[..., object]) -> None:
        if self.spec_guard and function not in _GUARDED_EDITS:
            raise UserError("class.errors.own_weights", status=403)
