from tests.cluster import METRICS_TOKEN, fetch_metrics, make_bearer_header
from tests.server import ServerProcess
from tests.waiting import wait_until


def test_metrics_are_closed_without_configured_token(client):
    for headers in ({}, make_bearer_header(METRICS_TOKEN)):
        assert client.get("/metrics", headers=headers).status_code == 404


def test_metrics_count_sessions_frames_and_refusals(tmp_path):
    with ServerProcess(tmp_path, metrics_token=METRICS_TOKEN, seats=1) as server:
        for headers in ({}, make_bearer_header("wrong")):
            assert server.client.get("/metrics", headers=headers).status_code == 404
        session = server.create_session()
        with server.open_stream(session) as stream:
            stream.recv()
            stream.send("ack")
            assert server.client.post("/api/sessions").status_code == 503
            wait_until(lambda: fetch_metrics(server)["backprop_frame_lag_seconds_count"])
            metrics = fetch_metrics(server)
        assert metrics["backprop_sessions_loaded"] == metrics["backprop_streams_open"] == 1
        assert metrics["backprop_refusals_total server.full"] == 1
        assert session.rpartition("/")[2] not in str(metrics)
        wait_until(lambda: fetch_metrics(server)["backprop_streams_open"] == 0)
