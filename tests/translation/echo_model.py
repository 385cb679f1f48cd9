"""A model in plain Python that writes its text in capitals, and keeps what it was asked."""

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.formats.languages import split_prefix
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
