import json

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.server import decode_frame
from tests.specs import make_network


def assert_no_frame(stream):
    with pytest.raises(TimeoutError):
        stream.recv(0.3)


def test_paused_session_sends_frames_only_on_change(server, client):
    session = server.create_session()
    with server.open_stream(session) as stream:
        frame = decode_frame(stream.recv(30))
        stream.send("ack")
        assert (frame["state"], frame["epoch"]) == ("paused", 0)
        exact = np.array(client.post(f"{session}/views/boundary").json()["field"])
        assert frame["views"]["boundary"]["field"] == pytest.approx(exact, rel=0.03, abs=0.002)
        assert_no_frame(stream)
        client.patch(session, json={"network": make_network(7)})
        assert decode_frame(stream.recv(30))["layout"]["shapes"] == [[2], [7], [1]]


def test_slow_client_skips_frames_and_receives_latest_state(server, client):
    session = server.create_session()
    with server.open_stream(session) as stream:
        stream.recv(30)
        client.post(f"{session}/steps", json={"epochs": 1})
        stream.recv(30)
        status = client.post(f"{session}/steps", json={"epochs": 50}).json()
        assert_no_frame(stream)
        stream.send("ack")
        frame = decode_frame(stream.recv(30))
    assert (frame["epoch"], frame["train_loss"]) == (51, status["train_loss"])
    assert frame["history"]["rows"][:, 0].tolist() == list(range(2, 52))


def test_subscribe_adds_view(server):
    with server.open_stream(server.create_session()) as stream:
        stream.recv(30)
        stream.send(json.dumps({"views": {"units": {"size": 5}}}))
        views = decode_frame(stream.recv(30))["views"]
    assert views.keys() == {"units"}
    assert views["units"]["pictures"].shape == (2 + 6 + 4 + 1, 5, 5)


@pytest.mark.parametrize(
    "message", ["hello", b"\0", '{"views": {"nothing": {}}}', '{"views": {"units": {"size": 0}}}']
)
def test_invalid_message_closes_stream_with_reason(server, message):
    with server.open_stream(server.create_session()) as stream:
        stream.recv(30)
        stream.send(message)
        with pytest.raises(ConnectionClosed) as closed:
            stream.recv(30)
    assert closed.value.rcvd.code == 4422
    assert closed.value.rcvd.reason


def test_session_deletion_closes_stream(server, client):
    session = server.create_session()
    with server.open_stream(session) as stream:
        stream.recv(30)
        client.delete(session)
        with pytest.raises(ConnectionClosed, match="4404"):
            stream.recv(30)


def test_cross_origin_stream_is_rejected(server):
    with (
        pytest.raises(InvalidStatus, match="403"),
        server.open_stream(server.create_session(), origin="http://other.example"),
    ):
        pass
