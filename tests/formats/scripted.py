"""A model that translates with a function, for tests of all that happens around a model."""

import re

import re2

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.config.translating import FileOptions
from nmt_tf.text.spans import SPAN
from nmt_tf.translation.files import translate_file
from nmt_tf.translation.model import Model
from nmt_tf.translation.translator import Translator


def loud(text):
    """Changes all that a model would: everything but the placeholders and tags that every text policy knows."""
    kept = {place for span in re2.finditer(SPAN, text) for place in range(*span.span())}
    return re.sub(r"[^\W\d_]", lambda letter: letter[0] if letter.start() in kept else letter[0].upper(), text)


class Scripted(Model):
    name, task, search = "scripted", TRANSLATION, SearchConfig()

    def __init__(self, translate=loud, languages=("en", "fr"), memory=None):
        """`translate` is a function or a dictionary. It gives a translation, or a list of them, the best first."""
        self.translate = translate.__getitem__ if isinstance(translate, dict) else translate
        self.languages = tuple(tuple(filter(None, codes.split(","))) for codes in languages)
        self.memory, self.may_have_memory, self.asked = memory or {}, bool(memory), []

    def call(self, signature, columns):
        self.asked += columns["text"]
        return [self._row(signature, text) for text in columns["text"]]

    def _row(self, signature, text):
        found = self.memory.get(text) or self.translate(text)
        found = [found] if isinstance(found, str) else found
        row = {"translations": found} if signature == "alternatives" else {"translation": found[0]}
        return row | {"match": float(text in self.memory), "warnings": "", "error": ""}

    def load(self, optimised=False):
        pass

    def identity(self):
        return self.name


def translate_saved(folder, name, content, model=None, output=""):
    """Saves a file and translates it. Gives the result's text, and the report."""
    source, target = folder / name, folder / (output or f"out/{name}")
    for path in (source, target):
        path.parent.mkdir(parents=True, exist_ok=True)
    source.write_bytes(content.encode())
    report = translate_file(Translator(model or Scripted()), FileOptions(str(source), str(target)))
    return target.read_bytes().decode(), report
