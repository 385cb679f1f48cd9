"""Workers that are threads of this process, on a port of its own."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import nmt_tf
from nmt_tf.config.cluster import Worker
from nmt_tf.errors import UserError
from nmt_tf.training import roll_call


@pytest.fixture
def port(monkeypatch):
    with socket.create_server(("localhost", 0)) as free:
        port = free.getsockname()[1]
    cluster = {"worker": ["b:1", "c:1"], "chief": [f"localhost:{port}"]}
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": "chief", "index": 0}}))
    monkeypatch.setattr(roll_call, "_PATIENCE", 20.0)
    return port


def outcome(number, refuses=False, late=0.0, of=3):
    time.sleep(late)
    try:
        with roll_call.roll_call(Worker(number, of)):
            if refuses:
                raise UserError("bad input", "mend it")
    except UserError as error:
        return error.cause
    return "goes on"


@pytest.mark.parametrize(
    ("refuser", "expected"),
    [
        (None, ["goes on"] * 3),
        (0, ["bad input", "the chief refused its input", "the chief refused its input"]),
        (1, ["worker 1 refused its input", "bad input", "worker 1 refused its input"]),
    ],
)
@pytest.mark.parametrize("last", [0, 2])
def test_all_go_on_or_all_stop_whichever_starts_last(refuser, expected, last, port):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda own: outcome(own, own == refuser, 0.2 * (own == last)), range(3))) == expected
    socket.create_server(("", port)).close()  # it is free for TensorFlow


def test_training_that_the_chief_refuses_stops_the_others(port, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        others = pool.map(outcome, (1, 2))
        with pytest.raises(UserError, match="no training data"):
            nmt_tf.Run(tmp_path / "run").train()
        assert list(others) == ["the chief refused its input"] * 2


def test_a_chief_that_is_interrupted_as_it_reads_stops_the_others(port):
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt), roll_call.roll_call(Worker(0, 2)):
            other = pool.submit(outcome, 1, of=2)
            time.sleep(0.5)
            raise KeyboardInterrupt
        assert other.result() == "the chief stopped before training began"


def test_a_health_probe_is_no_worker_and_nobody_waits_for_good(port, monkeypatch):
    monkeypatch.setattr(roll_call, "_PATIENCE", 0.2)
    monkeypatch.setattr(roll_call, "_QUIET", 0.1)
    with pytest.raises(UserError, match="worker 1 did not start"), roll_call.roll_call(Worker(0, 2)):
        probe = socket.create_connection(("localhost", port))
        probe.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    probe.close()
    assert outcome(1) == "the chief did not start in time"
