"""`python -m nmt_tf.serve` on a stored export, with clients that others wrote. The tests share one server, in order."""

import base64
import concurrent.futures
import http.client
import json
import shutil
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from types import SimpleNamespace

import deepl
import psutil
import pytest
import requests
from libretranslatepy import LibreTranslateAPI
from prometheus_client.parser import text_string_to_metric_families

import nmt_tf
from nmt_tf.config.serving import ServeOptions
from nmt_tf.server.directions import direction_for
from nmt_tf.server.models import named_folders
from nmt_tf.server.refusals import Refused
from tests.formats.sample_files import SAMPLES
from tests.formats.structures import read
from tests.support import ROOT, call_command, phrases, quick_command_line, unpacked_run, wait_for, write_lines

KEY = "the-key"
TEXTS = phrases("valid", 24).sources
FRENCH = {"source": "fr", "target": "en"}
SECRET = "Zanzibar"  # in requests of every kind, and never in the log


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    exports, log = unpacked_run("format_2", folder) / "export", folder / "log"
    command = quick_command_line(
        "serve", f"--model={exports.parent}", "--port=0", "--max_queue=200", "--max_body_bytes=200000", "--weblate"
    )
    with pytest.MonkeyPatch.context() as patch, log.open("w") as stream:
        patch.setenv("NMT_TF_API_KEY", KEY)
        patch.setenv("no_proxy", "127.0.0.1")
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=stream, text=True) as process:
            try:
                model = nmt_tf.load(exports)
                url = process.stdout.readline().split()[-1]
                alone = [model.translate([text])[0] for text in TEXTS]
                yield SimpleNamespace(url=url, process=process, exports=exports, log=log, model=model, alone=alone)
            finally:
                process.kill()


def ask(served, path, body=None, key=KEY, **given):
    method = "GET" if body is None and not given.keys() & {"data", "files"} else "POST"
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return requests.request(method, served.url + path, json=body, headers=headers, timeout=120, **given)


def predict(served, **body):
    return ask(served, "/v1/models/nmt:predict", body).json()


def metric(served, name):
    families = text_string_to_metric_families(ask(served, "/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


def listening_addresses(pid):
    """As the system has them, whatever the process printed."""
    sockets = psutil.Process(pid).net_connections("inet")
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


@pytest.mark.slow
class TestServer:
    def test_it_listens_on_this_machine_only(self, served):
        assert served.url.startswith("http://127.0.0.1:")
        assert listening_addresses(served.process.pid) == {("127.0.0.1", urllib.parse.urlsplit(served.url).port)}

    def test_rows_and_columns_give_what_the_export_does(self, served):
        rows = predict(served, instances=TEXTS)["predictions"]
        assert [row["translation"] for row in rows] == served.alone
        assert rows[0].keys() == {"translation", "confidence", "match", "warnings", "error"}
        assert predict(served, inputs=TEXTS)["outputs"] == {name: [row[name] for row in rows] for name in rows[0]}
        encoded = {"text": {"b64": base64.b64encode(TEXTS[0].encode()).decode()}}
        assert predict(served, instances=[encoded])["predictions"][0]["translation"] == served.alone[0]
        assert predict(served, inputs={"text": []})["outputs"]["translation"] == []

    def test_a_signature_takes_inputs_that_are_numbers(self, served):
        (row,) = predict(served, signature_name="sample", instances=[{"text": TEXTS[0], "seed": 7, "temperature": 2}])[
            "predictions"
        ]
        assert [row["translation"]] == served.model.sample(TEXTS[:1], seed=7, temperature=2)

    def test_status_and_metadata(self, served):
        (status,) = ask(served, "/v1/models/nmt/versions/1").json()["model_version_status"]
        assert (status["version"], status["state"]) == ("1", "AVAILABLE")
        signatures = ask(served, "/v1/models/nmt/metadata").json()["metadata"]["signature_def"]["signature_def"]
        assert signatures["serving_default"]["inputs"]["text"]["dtype"] == "DT_STRING"

    @pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
    def test_curl_as_the_readme_has_it(self, served):
        command = [
            "curl",
            "-s",
            f"{served.url}/v1/models/nmt:predict?api_key={KEY}",
            "-d",
            json.dumps({"instances": TEXTS[:1]}),
        ]
        assert json.loads(subprocess.check_output(command))["predictions"][0]["translation"] == served.alone[0]

    def test_translate_with_server(self, served, tmp_path):
        files = f"--input={write_lines(tmp_path / 'in', TEXTS)}", f"--output={tmp_path / 'out'}"
        assert call_command("translate", f"--server={served.url}/v1/models/nmt", *files) == 0
        assert (tmp_path / "out").read_text().splitlines() == served.alone

    def test_libretranslates_client(self, served):
        client = LibreTranslateAPI(served.url, KEY)
        assert client.translate(TEXTS[0], "fr", "en") == client.translate(TEXTS[0], "auto", "en") == served.alone[0]
        assert client.languages() == [
            {"code": "fr", "name": "French", "targets": ["en"]},
            {"code": "en", "name": "English", "targets": []},
        ]
        with pytest.raises(urllib.error.HTTPError, match="400"):
            client.translate(SECRET, "en", "fr")

    def test_libretranslates_lists_and_alternatives(self, served):
        answer = ask(served, "/translate", {"q": TEXTS[:2], "source": "fr", "target": "en", "alternatives": 2}).json()
        assert answer["translatedText"] == served.alone[:2]
        for best, others, own in zip(
            served.alone, answer["alternatives"], served.model.alternatives(TEXTS[:2]), strict=False
        ):
            assert others == [text for text in dict.fromkeys(text for text, _ in own) if text != best][:2]

    def test_weblate_can_check_its_settings_and_gets_no_other_text_back_untranslated(self, served):
        assert ask(served, "/translate", {"q": ["test"], "source": "en", "target": "de"}).ok
        assert ask(served, "/v2/translate", {"text": ["test"], "source_lang": "EN", "target_lang": "DE"}).ok
        assert not ask(served, "/translate", {"q": ["tests"], "source": "en", "target": "de"}).ok

    def test_deepls_client(self, served):
        client = deepl.DeepLClient(KEY, server_url=served.url)
        results = client.translate_text(TEXTS[:3], target_lang="EN-GB")
        assert [(each.text, each.detected_source_lang) for each in results] == [
            (text, "FR") for text in served.alone[:3]
        ]
        assert [language.code for language in client.get_target_languages()] == ["EN"]
        kept = client.translate_text(
            "Où est <x>le sac</x> ?", target_lang="EN-US", tag_handling="xml", ignore_tags=["x"]
        )
        assert "<x>le sac</x>" in kept.text
        with pytest.raises(deepl.AuthorizationException):
            deepl.DeepLClient("wrong", server_url=served.url).translate_text(SECRET, target_lang="EN-GB")
        with pytest.raises(deepl.DeepLException, match="this server has fr into en"):
            client.translate_text(SECRET, target_lang="DE")

    def test_a_text_that_is_said_to_be_html_is_translated_as_its_file_is(self, served, tmp_path):
        page = "<p>Où est\n  <b>le sac</b>\n  rouge ?</p>\n<pre>le sac</pre>"
        served.model.translate_file(write_lines(tmp_path / "a.html", [page]), tmp_path / "b.html")
        expected = (tmp_path / "b.html").read_text().rstrip("\n")
        assert expected.endswith("</p>\n<pre>le sac</pre>") and expected.count("\n") == 1 and "Où" not in expected
        answer = ask(served, "/translate", {"q": page, "target": "en", "format": "html", "alternatives": 2}).json()
        assert answer["translatedText"] == expected and "refused" not in answer
        assert answer["alternatives"] and all(text.endswith("<pre>le sac</pre>") for text in answer["alternatives"])
        client = deepl.DeepLClient(KEY, server_url=served.url)
        assert client.translate_text(page, target_lang="EN-GB", tag_handling="html").text == expected
        lines = client.translate_text("\n".join(TEXTS[:2]), target_lang="EN-GB", tag_handling="xml").text
        assert lines.count("\n") == 1

    @pytest.mark.parametrize("name", SAMPLES)
    def test_an_uploaded_file_is_translated_as_by_the_library(self, served, tmp_path, name):
        content = SAMPLES[name][0].replace(b"lang=en", b"lang=fr").replace(b"\nen:", b"\nfr:")
        answer = ask(served, "/translate_file", files={"file": (f"../{name}", content)}, data=FRENCH).json()
        download = requests.get(answer["translatedFileUrl"], timeout=60)
        (tmp_path / name).write_bytes(content)
        client = nmt_tf.connect(f"{served.url}/v1/models/nmt")
        assert client.translate_file(tmp_path / name, tmp_path / "out").refused == answer["refused"] == []
        assert download.content == (tmp_path / "out").read_bytes() != content
        if name != "a.xml":  # which loses its untranslatable strings
            assert read(name, download.content).structure == read(name, content).structure
        assert download.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{answer['name']}"

    @pytest.mark.parametrize(
        ("path", "given", "status", "said"),
        [
            *(
                (path, {"body": {"q": SECRET}, "key": key}, 403, f"API key is {fault}")
                for path in ("/translate", "/v1/models/nmt:predict")
                for key, fault in (("", "missing"), ("é", "wrong"))
            ),
            ("/metrics", {"key": ""}, 403, "API key"),
            ("/v1/models/other:predict", {"body": {"instances": [SECRET]}}, 404, "this server has nmt"),
            ("/v1/models/nmt/versions/9", {}, 404, "only version 1"),
            ("/download_file/guess", {}, 404, "no such file"),
            (f"/{SECRET}", {}, 404, "Not Found"),
            *(
                ("/v1/models/nmt:predict", {"body": body}, 400, said)
                for body, said in (
                    ({"instances": [SECRET], "inputs": []}, "either"),
                    ({"instances": SECRET}, "not a list"),
                    ({"instances": [SECRET, 3]}, "wrong type"),
                    ({"instances": [[SECRET]]}, "wrong type"),
                    ({"instances": [{"txt": SECRET}]}, "give text"),
                    ({"signature_name": SECRET, "instances": ["a"]}, "it has align"),
                    ({"signature_name": "score", "inputs": {"text": [SECRET], "translation": []}}, "one length"),
                    (
                        {"signature_name": "sample", "instances": [{"text": "a", "seed": 2**63, "temperature": 1}]},
                        "64 bits",
                    ),
                    ([SECRET], "not a JSON object"),
                )
            ),
            ("/v1/models/nmt:predict", {"data": "[" * 100_000}, 400, "cannot be read"),
            ("/translate", {"data": f"q={SECRET}%ff&target=en"}, 400, "not UTF-8"),
            ("/translate", {"body": {"q": SECRET}}, 400, "target is missing"),
            ("/translate", {"body": {"q": SECRET * 13_000, **FRENCH}}, 400, "100,000 bytes"),
            ("/translate", {"body": {"q": ["a"] * 201, "target": "en"}}, 413, "at most 200"),
            ("/translate", {"data": iter([SECRET.encode() * 10_000] * 3)}, 413, "over 200,000 bytes"),
            (
                "/translate_file",
                {"files": {"file": ("a.json", SECRET)}, "data": {"target": "en"}},
                400,
                "a.json, line 1: not JSON",
            ),
            (
                "/translate_file",
                {"files": {"file": ("a.pdf", SECRET)}, "data": {"target": "en"}},
                400,
                "a .pdf file cannot",
            ),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_bad_request_gets_its_status_and_its_cause(self, served, path, given, status, said):
        response = ask(served, path, **given)
        assert response.status_code == status and said in response.json()["error"]

    def test_a_large_body_is_refused_before_it_is_sent(self, served):
        connection = http.client.HTTPConnection(urllib.parse.urlsplit(served.url).netloc, timeout=20)
        connection.request("POST", "/translate", headers={"Content-Length": str(10**10)})
        assert connection.getresponse().status == 413
        connection.close()

    def test_a_full_queue_refuses_at_once_and_recovers(self, served):
        with concurrent.futures.ThreadPoolExecutor() as threads:
            long = threads.submit(predict, served, instances=[" ".join(TEXTS[:4])] * 200)
            wait_for(served.process, lambda: metric(served, "nmt_tf_waiting_texts"))
            refused = ask(served, "/translate", {"q": [SECRET] * 150, "target": "en"})
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            assert len(long.result()["predictions"]) == 200
        assert ask(served, f"/translate?q={SECRET}&target=en").ok

    def test_a_long_text_gets_in_turns_the_translation_that_it_gets_whole(self, served):
        text, rows = (
            " ".join(TEXTS) + "\r\n\n<b>" + ". ".join(TEXTS[:9]) + "</b>",
            metric(served, "nmt_tf_batch_texts_sum"),
        )
        assert [
            ask(served, "/translate", {"q": text, "target": "en"}).json()["translatedText"]
        ] == served.model.translate([text])
        assert metric(served, "nmt_tf_batch_texts_sum") - rows > 10

    def test_no_request_fails_while_versions_come_and_go(self, served):
        is_over, calls = threading.Event(), metric(served, "nmt_tf_batch_texts_count")

        def client(number):
            results = []
            while not is_over.is_set():
                results.append(predict(served, instances=[TEXTS[number]])["predictions"][0]["translation"])
            return results

        with concurrent.futures.ThreadPoolExecutor(8) as threads:
            clients = [threads.submit(client, number) for number in range(8)]
            try:
                shutil.copytree(
                    served.exports / "1", served.exports / "2", ignore=shutil.ignore_patterns("variables.data*")
                )
                wait_for(served.process, lambda: "2 is passed over" in served.log.read_text())
                shutil.copytree(
                    served.exports / "1" / "variables", served.exports / "2" / "variables", dirs_exist_ok=True
                )
                wait_for(
                    served.process,
                    lambda: time.sleep(0.2) or ask(served, "/health").json()["models"][0]["version"] == 2,
                )
                time.sleep(0.3)
            finally:
                is_over.set()
        results = [own.result() for own in clients]
        assert [set(own) for own in results] == [{text} for text in served.alone[:8]]
        assert metric(served, "nmt_tf_batch_texts_count") - calls < sum(map(len, results)) / 2

    def test_sigterm_finishes_what_is_in_flight(self, served):
        with concurrent.futures.ThreadPoolExecutor() as threads:
            long = threads.submit(predict, served, instances=[" ".join(TEXTS[:4])] * 200)
            wait_for(served.process, lambda: metric(served, "nmt_tf_waiting_texts"))
            served.process.send_signal(signal.SIGTERM)
            assert len(long.result()["predictions"]) == 200
        assert served.process.wait(60) == 0

    def test_the_log_has_no_users_text(self, served):
        log = served.log.read_text()
        assert "Serving" in log and not any(text in log for text in (SECRET, KEY, TEXTS[0], "Traceback"))


@pytest.mark.slow
def test_from_python_and_without_a_key_it_answers_only_to_its_own_name(tmp_path, monkeypatch):
    monkeypatch.delenv("NMT_TF_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    export = unpacked_run("format_1", tmp_path) / "export" / "1"
    with nmt_tf.Server({"old": export}, port=0) as server:
        assert nmt_tf.connect(f"{server.url}/v1/models/old").translate(TEXTS[:2]) == nmt_tf.load(export).translate(
            TEXTS[:2]
        )
        assert (
            requests.get(f"{server.url}/health", headers={"Host": "elsewhere.example"}, timeout=60).status_code == 403
        )
        probe = {"q": ["test"], "source": "en", "target": "de"}  # which only --weblate answers
        assert requests.post(f"{server.url}/translate", json=probe, timeout=60).status_code == 400
        probe = {"text": ["test"], "source_lang": "EN", "target_lang": "DE"}
        assert requests.post(f"{server.url}/v2/translate", json=probe, timeout=60).status_code == 400
    with pytest.raises(requests.ConnectionError):
        requests.get(f"{server.url}/health", timeout=60)


def test_a_port_that_is_taken_and_a_missing_model_get_one_line(tmp_path, capsys):
    run = unpacked_run("format_1", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert call_command("serve", f"--model={run}", f"--port={taken.getsockname()[1]}") == 1
    assert call_command("serve", f"--model={tmp_path / 'none'}") == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "already in use" in first and "holds no model" in second


def test_models_are_named_by_their_flag_or_their_folder(tmp_path):
    for name in ("en_de/export/1", "en_fr/3"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "saved_model.pb").touch()
    german, french = tmp_path / "en_de" / "export", tmp_path / "en_fr" / "3"
    assert named_folders([str(german)]) == {"nmt": german}
    assert named_folders(ServeOptions(model=f"{german},{french},best={french}").model) == {
        "en_de": german,
        "en_fr": french,
        "best": french,
    }
    with pytest.raises(nmt_tf.UserError, match="give each model a name"):
        named_folders([str(french), str(french)])


def test_a_model_is_chosen_by_its_languages():
    task = nmt_tf.config.tasks.TRANSLATION
    pairs = [("en", "pt-PT"), ("en", "pt-BR"), ("en", "de"), ("fr", "de")]
    models = [
        SimpleNamespace(languages=([source], [target]), version=SimpleNamespace(model=SimpleNamespace(task=task)))
        for source, target in pairs
    ]
    for wanted, number in {("EN", "PT-BR"): 1, ("", "pt"): 0, ("fr-CA", "de"): 3}.items():
        assert direction_for(models, *wanted).served is models[number]
    for wanted in (("", "de"), ("de", "en")):
        with pytest.raises(Refused):
            direction_for(models, *wanted)
