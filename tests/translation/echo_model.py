"""A model in plain Python that writes its text in capitals, and keeps what it was asked."""

from types import SimpleNamespace

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.memory import ambiguous_pairs, save_memory
from nmt_tf.formats.languages import split_prefix
from nmt_tf.runs import exports
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.model import Model, lacking_signature


class Echo(Model):
    name, task, search = "echo", TRANSLATION, SearchConfig()

    def __init__(self, built_in=None, has_slots=True, targets=("fr",)):
        self.languages, self.built_in, self.has_slots = (("en",), targets), built_in or {}, has_slots
        self.may_have_memory, self.asked = bool(built_in), {}

    def call(self, signature, columns):
        if signature == "with_match" and not self.has_slots:
            raise lacking_signature(signature)
        blank = [""] * len(columns["text"])
        offers = zip(columns.get("match_source", blank), columns.get("match_target", blank), strict=True)
        self.asked |= {text: offer if any(offer) else None for text, offer in zip(columns["text"], offers, strict=True)}
        return [self._row(split_prefix(text)[1]) for text in columns["text"]]

    def _row(self, text):
        translation, match = self.built_in.get(text, text.upper()), float(text in self.built_in)
        return {"translation": translation, "match": match, "confidence": 0.9, "warnings": "", "error": ""}

    def reads_matches(self):
        return self.has_slots

    def load(self, optimised=False):
        pass

    def identity(self):
        return self.name


def echo_export(folder, monkeypatch, memory=None, target_lang="fr"):
    """An export's own files around an `Echo`, which stands in for its graph. Gives its path, and the echo."""
    echo = Echo(dict(memory or ()))
    outputs = dict.fromkeys(echo._row(""))
    inputs = {"serving_default": ["text"], "with_match": ["text", "glossary", "match_source", "match_target"]}
    signatures = {
        name: SimpleNamespace(input_types=dict.fromkeys(own, str), outputs=outputs) for name, own in inputs.items()
    }
    signatures["languages"] = SimpleNamespace(
        input_types={"text": str}, outputs=["source_lang", "target_lang", "error"]
    )

    def call(_, signature, columns):
        if signature == "languages":
            return [{"source_lang": "en", "target_lang": target_lang, "error": ""}]
        return echo.call(signature, columns)

    def write(version):
        (version / "assets.extra").mkdir(parents=True)
        (version / "saved_model.pb").touch()
        save_memory(ambiguous_pairs(memory), version / exports.AMBIGUOUS_FILE)

    monkeypatch.setattr(ExportModel, "load", lambda self, optimised=False: self.signatures.update(signatures))
    monkeypatch.setattr(ExportModel, "call", call)
    description = {"source_lang": "en", "target_lang": target_lang, "search": {}, "memory_pairs": len(memory or ())}
    return exports.add_version(folder, write, description), echo
