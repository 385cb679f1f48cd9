"""`translate --server`, against a local stand-in for TF Serving's REST API."""

import contextlib
import http.server
import json
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

import nmt_tf
from nmt_tf.formats.lines import read_lines
from tests.support import ROOT, call_command, command_line, snapshot, wait_for, write_lines

PATH = "/v1/models/nmt"
HANG_UP, SILENCE = "hang up", "silence"


class Handler(http.server.BaseHTTPRequestHandler):
    """Follows the server's script, and translates into capitals where that has None, and after its end."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if reply := self.server.about_itself.get(request["signature_name"]):
            self.server.questions += 1
            return self.reply(reply)
        self.server.requests.append((self.path, request))
        texts = request["inputs"]["text"]
        errors = ["too long" * (text == "refused") for text in texts]
        outputs = {"translation": [text.upper() * (text != "refused") for text in texts], "error": errors}
        self.reply((self.server.script and self.server.script.pop(0)) or (200, json.dumps({"outputs": outputs})))

    def reply(self, reply):
        if reply == SILENCE:
            self.server.over.wait(60)
        elif reply != HANG_UP:
            self.send_response(reply[0])
            self.end_headers()
            self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


def outputs(**columns):
    return 200, json.dumps({"outputs": columns | {"error": [""] * len(next(iter(columns.values())))}})


@contextlib.contextmanager
def stand_in():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.over, server.questions = [], [], threading.Event(), 0
        server.about_itself = {"languages": outputs(source_lang=["en"], target_lang=["fr"])}
        server.url = f"http://127.0.0.1:{server.server_port}{PATH}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.over.set()
            server.shutdown()


@pytest.fixture
def server(monkeypatch):
    with stand_in() as server:
        server.pauses = []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=server.pauses.append))
        yield server


@pytest.fixture
def other(server):
    with stand_in() as other:
        for each in (server, other):
            each.about_itself["score"] = outputs(log_prob=[-9.0] * 5)
        yield other


@pytest.fixture
def translate(server, tmp_path, capsys):
    def call(lines, *flags):
        """The exit status, the output's lines, and stderr."""
        output = write_lines(tmp_path / "out", ["earlier work"])
        files = f"--input={write_lines(tmp_path / 'in', lines)}", f"--output={output}"
        status = call_command("translate", f"--server={server.url}", *files, *flags)
        return status, output.read_text(encoding="utf-8").splitlines(), capsys.readouterr().err

    return call


def all_new(count):
    return f"0 kept, 0 exact, 0 near, {count} new, 0 flagged, 0 refused, 0 obsolete.\n"


def test_a_file_goes_through_in_order_and_in_small_requests(server, translate):
    lines = ["", 'é "🙂" \\ \0', *(f"line {number}" for number in range(100))]
    assert translate(lines) == (0, [line.upper() for line in lines], all_new(102))
    assert max(len(request["inputs"]["text"]) for _, request in server.requests) <= 32
    assert {(path, body["signature_name"]) for path, body in server.requests} == {
        (f"{PATH}:predict", "serving_default")
    }


@pytest.mark.parametrize(("ending", "kept"), [("/", ""), (":predict", ""), ("/versions/2", "/versions/2")])
def test_the_address_may_be_written_as_for_curl(server, translate, ending, kept):
    assert translate(["a"], f"--server={server.url}{ending}", "--beam_size=1")[0] == 0
    assert server.requests == [(f"{PATH}{kept}:predict", {"signature_name": "greedy", "inputs": {"text": ["a"]}})]


def test_each_line_is_sampled_with_its_own_seed(server, translate):
    assert translate(list("abcde"), "--sample", "--seed=7", "--temperature=0.5", "--batch_size=2")[0] == 0
    rows = [row for _, body in server.requests for row in zip(*body["inputs"].values(), strict=True)]
    assert rows == [(text, 7 + number, 0.5) for number, text in enumerate("abcde")]
    assert {body["signature_name"] for _, body in server.requests} == {"sample"}


def test_a_glossary_goes_with_every_row(server, translate, tmp_path):
    glossary = write_lines(tmp_path / "terms.csv", ["a,b", "iPad"])
    assert translate(["a"], f"--glossary={glossary}")[0] == 0
    inputs = {"text": ["a"], "glossary": ["a\tb\niPad\t"]}
    assert server.requests[0][1] == {"signature_name": "with_glossary", "inputs": inputs}


@pytest.mark.parametrize("count", [1, 3])
def test_scoring_refuses_files_of_unequal_length(translate, tmp_path, count):
    status, output, message = translate(["a", "b"], f"--score={write_lines(tmp_path / 'given', 'x' * count)}")
    assert (status, output) == (1, ["earlier work"]) and f"has {count} lines" in message


def test_a_refused_row_is_named_and_the_rest_translated(translate):
    status, output, message = translate(["a", "refused", "b"])
    assert (status, output) == (1, ["A", "", "B"]) and "line 2: too long" in message


@pytest.mark.parametrize("flags", [[], ["--output_format=jsonl"]])
def test_a_refused_line_keeps_its_text_where_the_output_replaces_the_input(server, tmp_path, flags):
    source = write_lines(tmp_path / "in", ["a", "refused"])
    assert call_command("translate", f"--server={server.url}", f"--input={source}", f"--output={source}", *flags) == 1
    first, second = source.read_text().splitlines()
    assert "A" in first and (json.loads(second)["source"] if flags else second) == "refused"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"a.{ending}", b"a\n", f"a .{ending} file cannot be") for ending in ("xml", "odt", "pdf", "tmx", "csv")),
        ("a.TOML.gz", b"", "a .toml file cannot be"),
        ("report", b"%PDF-1.7\n\xe2\xe3\n", "is a PDF file"),
        ("README.rst", b"A title\n", ".rst file cannot be translated"),
        ("report.txt", b"PK\x03\x04\xe2\xe3\n", ".docx"),
    ],
    ids=range(9),
)
def test_a_structured_file_is_refused_by_its_kind(server, translate, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    status, output, message = translate([], f"--input={tmp_path / name}")
    assert (status, output, server.requests) == (1, ["earlier work"], []) and cause in message


@pytest.mark.parametrize(
    ("reply", "status", "said"),
    [
        ((200, '{"outputs": {"source_lang": ["en"], "target_lang": ["de"], "error": [""]}}'), 0, "1 new"),
        ((200, '{"outputs": {"source_lang": ["en"], "target_lang": ["fr"], "error": [""]}}'), 1, "from en into fr"),
        ((400, '{"error": "Serving signature name: languages not found in signature def"}'), 0, "are not checked"),
    ],
    ids=["the same", "others", "an older export"],
)
def test_a_files_languages_are_checked_against_the_servers(server, translate, tmp_path, reply, status, said):
    catalog = write_lines(tmp_path / "a.po", ['msgid ""', 'msgstr "Language: de\\n"', 'msgid "a"', 'msgstr ""'])
    server.about_itself["languages"] = reply
    result, output, message = translate([], f"--input={catalog}", "--overwrite")
    assert (result, output[-1]) == (status, "earlier work" if status else 'msgstr "A"') and said in message


def test_plain_lines_for_a_model_with_several_targets_get_a_warning(server, translate):
    server.about_itself["languages"] = outputs(source_lang=["en"], target_lang=["fr,de"])
    assert translate(["a"] * 100)[2].count("Translating into fr. --target_lang chooses among fr,de.") == 1
    assert server.questions == 1 and "Translating into" not in translate(["a"], "--target_lang=de")[2]


@pytest.mark.parametrize("timing_out", [SILENCE, (504, "Timed out waiting for notification")])
def test_a_batch_that_times_out_is_halved(server, translate, timing_out):
    server.script = [timing_out] * 2
    assert translate(list("abcde"), "--sample", "--seed=0", "--retries=0", "--timeout=1") == (
        0,
        list("ABCDE"),
        all_new(5),
    )
    sent = [body["inputs"] for _, body in server.requests]
    assert ["".join(inputs["text"]) for inputs in sent] == ["abcde", "ab", "a", "b", "cde"]
    assert sent[-1]["seed"] == [2, 3, 4]


def test_passing_failures_are_retried_after_growing_pauses(server, translate):
    server.script = [(503, ""), HANG_UP, SILENCE, (429, "")]
    assert translate(["a"], "--retries=4", "--timeout=2") == (0, ["A"], all_new(1))
    assert server.pauses == [2, 4, 8]  # the first retry comes at once


@pytest.mark.parametrize(
    ("reply", "requests", "cause"),
    [
        ((503, '{"error": "queue is full"}'), 4, "queue is full"),
        ((404, '{\n "error": "Servable not found"\n}'), 1, "Servable not found"),
        ((500, "\x1b[2J" + "x" * 10_000), 1, "HTTP 500"),
        ((200, "<html>"), 1, "nmt_tf export"),
        ((200, '{"outputs": [0.5]}'), 1, "nmt_tf export"),
        ((200, '{"outputs": {"translation": [], "error": []}}'), 1, "nmt_tf export"),
        ((200, '{"outputs": {"translation": [["A"]], "error": [""]}}'), 1, "nmt_tf export"),
    ],
    ids=range(7),
)
def test_a_lasting_failure_gets_one_line_and_loses_nothing(server, translate, reply, requests, cause):
    server.script = [reply] * 10
    status, output, message = translate(["a"])
    assert (status, output, len(server.requests)) == (1, ["earlier work"], requests)
    assert cause in message and message[:-1].isprintable() and len(message) < 600


def test_a_server_that_is_down_is_named(translate):
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        status, _, message = translate(["a"], f"--server=http://127.0.0.1:{reserved.getsockname()[1]}{PATH}")
    assert status == 1 and "failed 4 time(s)" in message and "refused" in message


def test_a_malformed_address_is_refused(translate):
    status, _, message = translate(["a"], f"--server=http://[::1{PATH}")
    assert status == 1 and "not a valid address" in message


def test_a_search_flag_is_refused_before_any_request(server, translate):
    status, _, message = translate(["a"], "--beam_size=8")
    assert (status, server.requests) == (1, []) and "--beam_size is built into" in message


def test_tensorflow_is_not_loaded(server):
    command = [sys.executable, "-X", "importtime", "-m", "nmt_tf.translate", f"--server={server.url}"]
    result = subprocess.run(command, input="a\n", capture_output=True, text=True, cwd=ROOT, check=True)
    assert result.stdout == "A\n" and "tensorflow" not in result.stderr


def test_a_batch_that_is_too_large_for_the_server_is_halved(server, translate):
    server.script.append((413, "{}"))
    assert translate(["a", "b", "c"])[:2] == (0, ["A", "B", "C"])


def test_a_folder_gives_the_same_tree_and_loses_nothing_that_people_did(server, translate, tmp_path):
    files = {
        "site/a.md": "# a\n",
        "site/deep/b.json": '{"k": "one", "l": "two"}',
        "site/deep/broken.json": "{",
        "site/c.txt": "line\n",
        "site/d.po": 'msgid "x"\nmsgstr ""\n',
        "site/layout.xml": "<a>b</a>",
        "site/logo.png": "new",
        "site/.git/HEAD": "ref",
        "site/fr/deep/b.json": '{"k": "un"}',
        "site/fr/d.po": 'msgid "x"\nmsgstr "humain"\n',
        "site/fr/logo.png": "localised",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    status, _, message = translate([], f"--input={tmp_path / 'site'}", f"--output={tmp_path / 'site/fr'}")
    assert status == 1 and "broken.json, line 1: not JSON" in message
    written = snapshot(tmp_path / "site/fr").items()
    assert {str(name): content.decode() for name, content in written if not str(name).endswith(".nmt_tf")} == {
        "a.md": "# A\n",
        "deep/b.json": '{"k": "un", "l": "TWO"}',
        "c.txt": "LINE\n",
        "d.po": files["site/fr/d.po"],
        "layout.xml": "<a>b</a>",
        "logo.png": "localised",
    }


@pytest.mark.parametrize(
    ("output", "cause"), [("docs", "would be lost"), ("-", "give a folder"), ("docs/a.md", "give a folder")]
)
def test_a_folder_is_not_translated_onto_itself_or_into_a_file(server, translate, tmp_path, monkeypatch, output, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()
    page = write_lines(tmp_path / "docs" / "a.md", ["a"])
    status, _, message = translate([], "--input=docs", f"--output={output}")
    assert (status, page.read_text()) == (1, "a\n") and cause in message


def test_a_link_in_the_output_does_not_lead_to_the_input_being_replaced(server, translate, tmp_path):
    for name in ("en", "fr"):
        (tmp_path / name).mkdir()
    (tmp_path / "fr" / "a.md").symlink_to(page := write_lines(tmp_path / "en" / "a.md", ["a"]))
    status, _, message = translate([], f"--input={tmp_path / 'en'}", f"--output={tmp_path / 'fr'}")
    assert (status, page.read_text()) == (1, "a\n") and "would be lost" in message


def test_a_document_is_not_written_under_another_formats_name(server, translate, tmp_path):
    status, _, message = translate(
        [], f"--input={write_lines(tmp_path / 'a.md', ['a'])}", f"--output={tmp_path}/a.docx"
    )
    assert status == 1 and "another format" in message


def test_a_catalogue_that_cannot_be_read_is_not_replaced(server, translate, tmp_path):
    status, output, message = translate([], f"--input={write_lines(tmp_path / 'en.json', ['{}'])}")
    assert (status, output) == (1, ["earlier work"]) and "not JSON" in message


LONG = [f"line {number} of a long file" for number in range(4000)]


def lines_sent(server):
    return sum(len(request["inputs"]["text"]) for _, request in server.requests)


@pytest.mark.parametrize("output", ["out.txt", "out.txt.gz"])
def test_a_killed_translation_goes_on_where_it_was(server, tmp_path, output):
    lines = ["refused", *LONG]
    flags = [
        f"--server={server.url}",
        f"--input={write_lines(tmp_path / 'in', lines)}",
        f"--output={tmp_path / output}",
    ]
    server.script += [None] * 3 + [SILENCE]
    with subprocess.Popen(command_line("translate", *flags), cwd=ROOT) as process:
        wait_for(process, lambda: len(server.requests) == 4)
        process.kill()
    assert not (tmp_path / output).exists()
    server.requests.clear()
    report = nmt_tf.connect(server.url).translate_file(tmp_path / "in", tmp_path / output)
    assert (report.texts, report.refused) == (4001, [(1, "too long", "")]) and lines_sent(server) < 4001
    assert read_lines(tmp_path / output) == ["", *map(str.upper, LONG)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", output]


def test_a_translation_of_other_text_is_not_gone_on_with(server, translate):
    server.script += [None, (404, "gone")]
    assert translate(LONG)[:2] == (1, ["earlier work"])
    status, lines, messages = translate(LONG[::-1])
    assert (status, lines) == (0, [line.upper() for line in LONG[::-1]]) and "starts anew" in messages


def test_a_translation_by_another_model_is_not_gone_on_with(server, translate):
    server.script += [(200, json.dumps({"outputs": {"translation": ["other"] * 4, "error": [""] * 4}})), (404, "gone")]
    assert translate(LONG, "--batch_size=4")[0] == 1
    assert translate(LONG)[:2] == (0, list(map(str.upper, LONG)))


def test_a_translator_works_again_once_its_server_is_back(server):
    server.script += [HANG_UP] * 4
    with pytest.raises(nmt_tf.UserError, match="failed 4 time"):
        (model := nmt_tf.connect(server.url)).translate(["a"])
    assert model.translate(["a"]) == ["A"]


def test_several_servers_share_a_file_and_take_over_from_one_that_fails(server, other, translate):
    other.script = [None] * 5 + [HANG_UP] * 4
    other.about_itself["score"] = outputs(log_prob=[-9.0001] * 5)  # as on another processor
    status, lines, messages = translate(LONG, f"--server={server.url},{other.url}")
    assert (status, lines) == (0, list(map(str.upper, LONG))) and "The other servers take over" in messages
    assert len(other.requests) == 9 and lines_sent(server) < len(LONG)


@pytest.mark.parametrize(
    ("signature", "reply", "said"),
    [
        ("score", outputs(log_prob=[-9.0] * 4 + [-9.5]), "other weights"),
        ("languages", outputs(source_lang=["en"], target_lang=["de"]), "other languages"),
    ],
    ids=["weights", "languages"],
)
def test_servers_with_different_models_are_refused_before_any_text(server, other, translate, signature, reply, said):
    other.about_itself[signature] = reply
    status, lines, message = translate(["a"], f"--server={server.url},{other.url}")
    assert (status, lines, server.requests, other.requests) == (1, ["earlier work"], [], []) and said in message
