"""Long requests, clients that leave, and versions that are damaged, with a model in plain Python."""

import concurrent.futures
import contextlib
import socket
import threading
import urllib.parse

import pytest
import requests

import nmt_tf
from tests.server.fake import Graphs, add_export, metric, post, until, upload

LONG = "Here is one more sentence. " * 3500
FRENCH = {"source": "en", "target": "fr"}
LONG_REQUESTS = {
    "predict": ("/v1/models/nmt:predict", {"json": {"instances": [LONG]}}),
    "libretranslate": ("/translate", {"json": {"q": LONG, **FRENCH}}),
    "html": ("/translate", {"json": {"q": f"<p>{LONG}</p>", "format": "html", **FRENCH}}),
    "deepl": ("/v2/translate", {"json": {"text": [LONG], "source_lang": "en", "target_lang": "fr"}}),
    "file": ("/translate_file", {"files": {"file": ("a.txt", LONG.replace(". ", ".\n"))}, "data": FRENCH}),
}
each_long_request = pytest.mark.parametrize("kind", LONG_REQUESTS)


@pytest.fixture
def graphs(monkeypatch):
    return Graphs(monkeypatch)


@pytest.fixture
def server(graphs, tmp_path):
    with nmt_tf.Server(add_export(tmp_path).parent, port=0) as server:
        graphs.calls.clear()
        yield server


@contextlib.contextmanager
def client_that_leaves(server, kind):
    path, content = LONG_REQUESTS[kind]
    request, address = (
        requests.Request("POST", server.url + path, **content).prepare(),
        urllib.parse.urlsplit(server.url),
    )
    headers = "".join(f"{name}: {value}\r\n" for name, value in {"Host": address.netloc, **request.headers}.items())
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n".encode() + request.body)
        yield


def departures(server):
    lines = requests.get(f"{server.url}/metrics", timeout=60).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("nmt_tf_requests_total") and "499" in line)


@each_long_request
def test_a_short_request_reaches_the_model_during_a_long_ones_first_turn(server, graphs, kind):
    path, content = LONG_REQUESTS[kind]
    with concurrent.futures.ThreadPoolExecutor() as threads, graphs.holding("serving_default"):
        long = threads.submit(requests.post, server.url + path, **content)
        until(lambda: graphs.calls)
        short = threads.submit(post, server, "/translate", q="Hello", **FRENCH)
        until(lambda: "Hello" in graphs.texts())
    assert short.result().json() == {"translatedText": "HELLO"}
    assert long.result().ok and (kind == "file" or LONG.upper().strip() in long.result().text)
    assert graphs.calls[1][1] == ["Hello"] and max(len("".join(texts)) for _, texts in graphs.calls) < len(LONG) / 3


@each_long_request
def test_the_work_of_clients_that_have_left_is_dropped_and_their_places_are_free(server, graphs, kind):
    threads = set(threading.enumerate())
    with graphs.holding("serving_default"):
        with contextlib.ExitStack() as clients:
            for _ in range(4):
                waiting = metric(server, "nmt_tf_waiting_texts")
                clients.enter_context(client_that_leaves(server, kind))
                until(lambda before=waiting: graphs.calls and metric(server, "nmt_tf_waiting_texts") > before)
        until(lambda: departures(server) == 4 and not metric(server, "nmt_tf_waiting_texts"))
    assert upload(server, "a.txt", "Hello", **FRENCH).ok
    assert [texts for _, texts in graphs.calls[1:]] == [["Hello"]]
    until(lambda: not [thread for thread in set(threading.enumerate()) - threads if thread.name.endswith("(read)")])


def test_a_text_goes_whole_to_an_export_that_ends_sentences_elsewhere(server, graphs, monkeypatch):
    text = LONG[:2000]
    monkeypatch.setattr("tests.server.fake.split_prefix", lambda own: ("", own.replace("\n", " ")))
    assert post(server, "/translate", q=text, **FRENCH).json() == {"translatedText": text.upper()}


def test_a_signatures_first_call_holds_up_no_other_request(server, graphs):
    with concurrent.futures.ThreadPoolExecutor() as threads, graphs.holding("align"):
        aligned = threads.submit(post, server, "/v1/models/nmt:predict", signature_name="align", instances=["A b"])
        until(lambda: graphs.calls)
        assert post(server, "/translate", q="Hello", **FRENCH).ok and not aligned.done()
    assert aligned.result().json()["predictions"][0]["alignment"] == "0-0 1-1"


@pytest.mark.parametrize("name", ["saved_model.pb", "assets.extra/nmt_tf.json"])
def test_it_starts_beside_a_damaged_version_and_takes_that_up_once_it_is_mended(graphs, tmp_path, caplog, name):
    add_export(tmp_path)
    sound = (damaged := add_export(tmp_path) / name).read_bytes()
    damaged.write_bytes(b"?" * len(sound))
    with nmt_tf.Server(tmp_path, port=0) as server:
        assert metric(server, "nmt_tf_model_version") == 1
        damaged.write_bytes(sound)
        until(lambda: metric(server, "nmt_tf_model_version") == 2)
        assert caplog.text.count("Version 2 is passed over, and 1 is served") >= 1
        (tmp_path / "2").rename(tmp_path / "withdrawn")
        until(lambda: metric(server, "nmt_tf_model_version") == 1)


def test_a_version_that_is_damaged_while_it_is_served_stays(graphs, tmp_path, caplog):
    add_export(tmp_path)
    newest = add_export(tmp_path)
    with nmt_tf.Server(tmp_path, port=0) as server:
        (newest / "saved_model.pb").write_text("?")
        until(lambda: "2 is served" in caplog.text)
        assert metric(server, "nmt_tf_model_version") == 2


def test_without_any_sound_version_the_newest_ones_fault_is_told(graphs, tmp_path):
    for _ in range(2):
        (add_export(tmp_path) / "saved_model.pb").write_text("?")
    with pytest.raises(nmt_tf.UserError, match="2 cannot be loaded"):
        nmt_tf.Server(tmp_path, port=0)
