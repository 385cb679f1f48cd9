"""The real server around exports whose graph is plain Python, which writes its text in capitals."""

import contextlib
import threading
import time
from types import SimpleNamespace

import requests

import nmt_tf
from nmt_tf.files import write_json
from nmt_tf.formats.languages import split_prefix
from nmt_tf.runs import exports
from nmt_tf.translation.export_model import ExportModel

STORED = "Delete the old file.", "Effacer l'ancien fichier."
ARABIC = "Linux نظام حر"
_FIGURES = ["match", "match_source", "match_target", "warnings", "error"]
_SIGNATURES = {
    "serving_default": (["text"], ["translation", "confidence", *_FIGURES]),
    "with_match": (["text", "glossary", "match_source", "match_target"], ["translation", "confidence", *_FIGURES]),
    "alternatives": (["text"], ["translations", "scores", *_FIGURES]),
    "align": (["text"], ["translation", "alignment", *_FIGURES]),
    "languages": (["text"], ["source_lang", "target_lang", "error"]),
}


def until(has_happened):
    deadline = time.monotonic() + 60
    while not (result := has_happened()):
        assert time.monotonic() < deadline, "the moment never came"
        time.sleep(0.01)
    return result


def add_export(folder, source="en", target="fr", terms=None):
    def write(version):
        (version / "assets.extra").mkdir(parents=True)
        (version / "saved_model.pb").write_text("sound")
        write_json(version / exports.GLOSSARY_FILE, terms or {})

    description = {"source_lang": source, "target_lang": target, "search": {"split_sentences": True}}
    return exports.add_version(folder, write, description)


class Graphs:
    """What all the exports were asked. A text with a word such as refuse, doubtful or new gets what that says."""

    def __init__(self, patch):
        self.calls, self._held = [], {}
        patch.setenv("no_proxy", "127.0.0.1")
        for variable in ("NMT_TF_API_KEY", "NMT_TF_CORRECTIONS_KEY"):
            patch.delenv(variable, raising=False)
        patch.setattr("nmt_tf.server.versions.start_tensorflow", lambda **_: None)
        patch.setattr("nmt_tf.server.models._POLL_SECONDS", 0.02)
        patch.setattr("gc.collect", lambda: None)  # which is slow in a process that holds other tests' graphs
        patch.setattr(ExportModel, "load", _load)
        patch.setattr(ExportModel, "call", lambda *arguments: self._call(*arguments))

    def texts(self, signature="serving_default"):
        return [text for own, texts in list(self.calls) if own == signature for text in texts]

    @contextlib.contextmanager
    def holding(self, *signatures):
        """Their calls do not end before the block does."""
        self._held |= dict.fromkeys(signatures, release := threading.Event())
        try:
            yield
        finally:
            release.set()

    def _call(self, model, signature, columns):
        self.calls.append((signature, list(columns["text"])))
        if signature in self._held:
            self._held[signature].wait(60)
        rows = [_row(model, *split_prefix(text)) for text in columns["text"]]
        return [{name: row[name] for name in model.signatures[signature].outputs} for row in rows]


def _load(model, optimised=False):
    if (model.path / "saved_model.pb").read_text() != "sound":
        raise nmt_tf.UserError(f"{model.path} cannot be loaded", "copy it again")
    for name, (inputs, outputs) in _SIGNATURES.items():
        model.signatures[name] = SimpleNamespace(input_types=dict.fromkeys(inputs, str), outputs=outputs)


def _row(model, prefix, text):
    (source, *_), targets = model.languages
    translation = {"ar": ARABIC, "de": text.title()}.get(prefix or targets[0], text.upper())
    stored = STORED if "new" in text.split() else ("", "")
    return {
        "translation": "" if "refuse" in text else translation,
        "translations": [translation, f"{translation}!"],
        "scores": [0.0, -1.0],
        "alignment": " ".join(f"{number}-{number}" for number in range(len(text.split()))),
        "confidence": 1.0 if translation == text else 0.9,
        "match": 0.8 * any(stored),
        "match_source": stored[0],
        "match_target": stored[1],
        "warnings": "low confidence" * ("doubtful" in text),
        "error": "it is refused" * ("refuse" in text),
        "source_lang": source,
        "target_lang": ",".join(targets),
    }


def post(server, path, headers=None, **fields):
    return requests.post(server.url + path, json=fields, headers=headers, timeout=60)


def upload(server, name, content, headers=None, **fields):
    files = {"file": (name, content)}
    return requests.post(f"{server.url}/translate_file", fields, files=files, headers=headers, timeout=60)


def metric(server, start):
    """The sum of those whose name and labels begin so."""
    lines = requests.get(f"{server.url}/metrics", timeout=60).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(start))
