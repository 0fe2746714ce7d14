import pytest

from backprop_playground import Run
from backprop_playground.sessions.session import (
    INACTIVITY_TIMEOUT_SECONDS,
    Session,
    TrainingRequest,
)
from backprop_playground.text import UserError
from backprop_playground.workers.clients import Client, DiskRateLimiter


@pytest.mark.parametrize(
    ("training_request", "state"),
    [(TrainingRequest(), "paused"), (TrainingRequest(until_epoch=9999), "running")],
)
def test_inactivity_pauses_only_unbounded_play(training_request, state):
    session = Session("id", Run(), Client())
    session.start_training(training_request)
    session.train_slice(session.last_active_at + INACTIVITY_TIMEOUT_SECONDS + 1, seconds=0)
    assert session.get_status()["state"] == state


def test_disk_limit_applies_per_client_and_per_address_of_visitors():
    limiter, writer = DiskRateLimiter(8000), Client("192.0.2.1", "a")
    limiter.charge_bytes(writer, 900)
    limiter.check_quota(writer)
    limiter.charge_bytes(writer, 200)
    with pytest.raises(UserError, match="stored a great deal"):
        limiter.check_quota(writer)
    limiter.check_quota(Client("192.0.2.1", "b"))
    limiter.refund_bytes(writer, 200)
    limiter.check_quota(writer)
    for forged_cookie in "cdefgh":
        limiter.charge_bytes(Client("192.0.2.1", forged_cookie), 900)
    assert limiter.is_exhausted(Client("192.0.2.1", "i"))
    assert not limiter.is_exhausted(Client("192.0.2.2"))
    assert not limiter.is_exhausted(Client(member_id="student"))
