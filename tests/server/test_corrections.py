"""serve --corrections, with a model in plain Python."""

import contextlib
import errno
import shutil
from unittest import mock

import pytest
import requests

import nmt_tf
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.server.corrections import Correction, Corrections
from nmt_tf.translation.hints import Hint
from tests.support import ROOT
from tests.translation.echo_model import echo_export

STORED = ROOT / "tests" / "stored" / "corrections_1.jsonl"
KEPT = [
    Correction("en", "fr", "Save", "Enregistrer"),
    Correction("en", "fr", "%d fish", "%d poissons", "pond\x041"),
]
OLD = {"Delete the selected file": "Effacer le fichier", "Stop. Are you sure?": "Stop. Sûr ?"}


class Served:
    def __init__(self, url, echo):
        self.url, self.echo = url, echo

    def ask(self, method, path, key, **body):
        return requests.request(method, self.url + path, json=body, headers={"Authorization": f"Bearer {key}"})

    def corrections(self, method, key="reviewer", **body):
        return self.ask(method, "/corrections", key, **{"target_lang": "fr"} | body)

    def translation(self, text, target="fr"):
        """By every API."""
        libre = self.ask("POST", "/translate", "reader", q=text, target=target).json()["translatedText"]
        deepl = self.ask("POST", "/v2/translate", "reader", text=[text], target_lang=target).json()["translations"]
        predicted = nmt_tf.connect(f"{self.url}/v1/models/nmt", target_lang=target).translate([text])
        assert [libre] == [deepl[0]["text"]] == predicted
        return libre


@pytest.fixture
def serving(tmp_path, monkeypatch):
    for name, value in {"NMT_TF_API_KEY": "reader", "NMT_TF_CORRECTIONS_KEY": "reviewer", "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("nmt_tf.server.versions.start_tensorflow", lambda **_: None)
    export, echo = echo_export(tmp_path / "export", monkeypatch, Pairs.of(OLD.items()), "fr,de")

    @contextlib.contextmanager
    def serve():
        with nmt_tf.Server(export, port=0, corrections=tmp_path / "corrections.jsonl") as server:
            yield Served(server.url, echo)

    return serve


def test_a_correction_counts_from_the_next_request_until_it_is_deleted(serving):
    source, target = "Delete the selected file", "Supprimer le fichier choisi"
    with serving() as served:
        assert served.translation(source) == OLD[source]
        assert served.corrections("POST", source=source, target=target).ok
        assert served.translation(f"{source}\n") == f"{target}\n"
        assert served.translation(source, "de") != target
        served.translation(f"{source}s")
        assert served.echo.asked[f">>fr<< {source}s"] == (source, target)
    with serving() as served:
        assert served.translation(source) == target
        (listed,) = served.corrections("GET").json()["corrections"]
        assert served.corrections("DELETE", **listed).ok
        assert served.corrections("DELETE", **listed).status_code == 404
        assert served.translation(source) == OLD[source]
        served.translation(f"{source}s")
        assert served.echo.asked[f">>fr<< {source}s"] is None


def test_a_corrected_sentence_outranks_an_older_paragraph_and_a_context_limits_it(serving):
    with serving() as served:
        served.corrections("POST", source="Are you sure?", target="Confirmez-vous ?")
        served.corrections("POST", source="Open", target="Ouvert", context="state")
        assert served.translation("Stop. Are you sure?").endswith(". Confirmez-vous ?")
        assert served.translation("Open") == "OPEN"


def test_only_its_own_key_reaches_the_corrections(serving, monkeypatch):
    with serving() as served:
        for method in ("POST", "GET", "DELETE"):
            for key in ("reader", ""):
                assert served.corrections(method, key, source="Yes", target="Non").status_code == 403
        assert served.translation("Yes") == "YES"
    for key in ("", "reader"):
        monkeypatch.setenv("NMT_TF_CORRECTIONS_KEY", key)
        with pytest.raises(nmt_tf.UserError, match="key of its own"), serving():
            pass


def test_a_client_adds_a_memory_of_its_own_and_doubts_the_servers_for_a_context(serving, tmp_path):
    (memory := tmp_path / "pairs.en-fr.tsv").write_text("Print the whole page\tImprimer toute la page\n")
    with serving() as served:
        url = f"{served.url}/v1/models/nmt"
        client = nmt_tf.connect(url, memory=memory, target_lang="fr")
        assert client.translate(["Print the whole page", "Print the whole pages"])[0] == "Imprimer toute la page"
        assert served.echo.asked[">>fr<< Print the whole pages"][1] == "Imprimer toute la page"
        rows = client.rows("", {"text": ["Delete the selected file"] * 2}, hints=[Hint(), Hint("menu")])
        assert [row["match"] for row in rows] == [1, 0.99]
        with mock.patch("nmt_tf.translation.evaluation.baselines", lambda *_: {}):
            scores = nmt_tf.score_files(server=url, test=memory, memory=memory, target_lang="fr")
        assert scores["chrf"] == 100


@pytest.mark.parametrize(
    ("source", "wrong", "right"),
    [
        ("%s has %d files", "%d fichiers de %s", "%2$d fichiers de %1$s"),
        ("Hello {name}", "Salut {nom}", "Salut {name}"),
        ("Hello %(name)s", "Salut", "Salut %(name)s"),
        ("A <b>big</b> file", "Un <b>gros fichier", "Un <b>gros</b> fichier"),
        ("{n, plural, one {# cat} other {# cats}}", "{n, plural, one {# chat}", "{n, plural, other {# chats}}"),
        ("OK", "O\0K", "D'accord"),
        ("100% sure", "", "Sûr à 100 %"),
        ("<none>", "\ud800", "<aucun>"),
    ],
)
def test_a_pair_is_kept_only_if_its_syntax_agrees(source, wrong, right, tmp_path):
    with contextlib.closing(Corrections(tmp_path / "file")) as corrections:
        with pytest.raises(nmt_tf.UserError):
            corrections.confirm(Correction("en", "fr", source, wrong))
        corrections.confirm(Correction("en", "fr", source, right))
        assert [each.target for each in corrections] == [right]


def listed(path):
    with contextlib.closing(Corrections(path)) as corrections:
        return list(corrections)


@pytest.mark.parametrize(
    "saved",
    [
        lambda content: content,
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n").rstrip(),
        lambda content: content + b'{"source_lang": "en", "target_lang": "fr", "source": "Caf\xc3',
    ],
    ids=["as stored", "by an editor", "by a killed server"],
)
def test_a_stored_file_opens_and_grows(saved, tmp_path):
    (path := tmp_path / "file").write_bytes(saved(STORED.read_bytes()))
    with contextlib.closing(Corrections(path)) as corrections:
        corrections.confirm(added := Correction("en", "de", "Yes", "Ja"))
    assert listed(path) == [*KEPT, added]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"my notes", "not a file of corrections"),
        (STORED.read_bytes().replace(b": 1}", b": 2}"), "has format 2"),
        (STORED.read_bytes().replace(b'"Sauver"', b"Sauver"), "line 2"),
        (STORED.read_bytes().replace(b'"target": ""', b'"target": "a"b"').rstrip(), "line 6"),
    ],
)
def test_another_or_a_damaged_file_is_refused_and_left_alone(content, error, tmp_path):
    (path := tmp_path / "file").write_bytes(content)
    with pytest.raises(nmt_tf.UserError, match=error):
        Corrections(path)
    assert path.read_bytes() == content


def test_a_correction_that_cannot_be_kept_is_not_confirmed(tmp_path):
    path = shutil.copy(STORED, tmp_path / "file")
    with contextlib.closing(Corrections(path)) as corrections:
        with pytest.raises(nmt_tf.UserError, match="another server"):
            Corrections(path)
        with mock.patch("os.fsync", side_effect=OSError(errno.EIO, "")), pytest.raises(OSError):
            corrections.confirm(Correction("en", "fr", "Yes", "Oui"))
        assert path.read_bytes() == STORED.read_bytes()
        shutil.copy(STORED, tmp_path / "new").replace(path)
        with pytest.raises(nmt_tf.UserError, match="replaced"):
            corrections.confirm(Correction("en", "fr", "Yes", "Oui"))
        assert list(corrections) == KEPT


def test_a_correction_with_tags_also_counts_in_html(serving):
    source, target = "Keep <b>red</b> <i>bags</i> here.", "Gardez ici les <i>sacs</i> <b>rouges</b>."
    with serving() as served:

        def in_page():
            answer = served.ask("POST", "/translate", "reader", q=f"<p>{source}</p>", target="fr", format="html")
            return answer.json()["translatedText"]

        assert served.corrections("POST", source=source, target=target).ok
        assert in_page() == f"<p>{target}</p>"
        assert len(served.corrections("GET").json()["corrections"]) == 1
        assert served.corrections("DELETE", source=source).ok
        assert "Gardez" not in in_page()
