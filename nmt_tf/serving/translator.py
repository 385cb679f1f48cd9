"""Translating from Python, with a run folder or an export."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nmt_tf.config.search import CONTINUATION_OPTIONS, SearchConfig
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.perplexity import Perplexity

BATCH_SIZE = 256
_MOST_ROWS = 2048
_Signatures = Mapping[str, Callable[..., Any]]


class Row(NamedTuple):
    translation: str
    error: str  # empty unless the row was refused


class Rows:
    """Calls the signatures, and leaves it to the caller what a refused row means."""

    def __init__(self, signatures: _Signatures, greedy: bool = False, owner: object = None) -> None:
        self._signatures = signatures
        self._translates = "greedy" in signatures
        self._default = "greedy" if greedy else "serving_default"
        self._owner = owner  # a loaded SavedModel, whose variables live only as long as it does

    def translate(self, texts: Sequence[str]) -> list[Row]:
        if not self._translates:
            raise UserError("this is a language model, which cannot translate; sample from it instead")
        return _rows(self.call_on_all(self._default, texts))

    def perplexity(self, texts: Sequence[str]) -> Perplexity:
        """Of a language model."""
        return Perplexity.of(texts, self.call_on_all("score", texts))

    def call_on_all(self, signature: str, texts: Sequence[str]) -> list[dict[str, Any]]:
        # A call pads every text to the longest, and validation and scoring give whole files.
        calls = (texts[start : start + _MOST_ROWS] for start in range(0, len(texts), _MOST_ROWS))
        return [row for call in calls for row in self.call(signature, text=call)]

    def sample(self, texts: Sequence[str], first_seed: int, temperature: float) -> list[Row]:
        seeds = range(first_seed, first_seed + len(texts))
        signature = "sample" if self._translates else "serving_default"
        return _rows(self.call(signature, text=texts, seed=seeds, temperature=[float(temperature)] * len(texts)))

    def call(self, signature: str, **columns: Sequence[Any]) -> list[dict[str, Any]]:
        """Each row's outputs, as JSON would give them."""
        import tensorflow as tf

        if signature not in self._signatures:
            raise UserError(f"this export has no {signature} signature; export the run again")
        dtypes = {"seed": tf.int64, "temperature": tf.float32}
        inputs = {
            name: tf.constant(list(column), dtypes[name])
            if name in dtypes
            else tf.constant([text.encode(errors="replace") for text in column], tf.string)
            for name, column in columns.items()
        }
        outputs = {
            name: _plain(tensor.numpy().tolist()) for name, tensor in self._signatures[signature](**inputs).items()
        }
        return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.decode() if isinstance(value, bytes) else value


def written(row: Mapping[str, Any]) -> str:
    """A translation, or a language model's text."""
    return row["translation" if "translation" in row else "text"]


def _rows(outputs: list[dict[str, Any]]) -> list[Row]:
    return [Row(written(row), row["error"]) for row in outputs]


class Translator:
    """What `nmt_tf.load` returns."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def translate(self, texts: Iterable[str], *, batch_size: int = BATCH_SIZE) -> list[str]:
        """One translation for each text, in order. A text over the size limit raises `UserError`."""
        return _in_batches(texts, batch_size, lambda batch, _: self._rows.translate(batch))

    def sample(
        self, texts: Iterable[str], *, seed: int = 0, temperature: float = 1.0, batch_size: int = BATCH_SIZE
    ) -> list[str]:
        """A random translation or continuation of each text. Text number i, from 0, is drawn with `seed + i`."""
        return _in_batches(texts, batch_size, lambda batch, start: self._rows.sample(batch, seed + start, temperature))


@dataclasses.dataclass(frozen=True)
class StoredModel:
    """A model that was found and whose options were checked, all before TensorFlow is imported."""

    location: RunFolder | Path
    search: SearchConfig
    source_lang: str
    target_lang: str
    translates: bool

    @classmethod
    def find(cls, path: str | os.PathLike[str], search_options: Mapping[str, Any]) -> "StoredModel":
        if unknown := sorted(search_options.keys() - SearchConfig.rules().keys()):
            raise UserError(f"{unknown[0]} is not a search option; those are {', '.join(SearchConfig.rules())}")
        location = exports.find_model(user_path(path))
        if isinstance(location, RunFolder):
            location.trained_model_file()
            config = location.config()
            _check_applies(search_options, config.model.TRANSLATES)
            search = dataclasses.replace(config.search, **search_options)
            return cls(location, search, config.data.source_lang, config.data.target_lang, config.model.TRANSLATES)
        description = exports.read_description(location)
        translates = not description.get("language_model")
        _check_applies(search_options, translates)
        built_in = SearchConfig.pick(description["search"])
        search = dataclasses.replace(built_in, **search_options)
        for name, value in search_options.items():
            if value != getattr(built_in, name) and (name, value) != ("beam_size", 1):
                raise UserError(
                    f"--{name}={value} cannot be honoured, as {location} was exported with "
                    f"--{name}={getattr(built_in, name)}; export again, or use the run folder"
                )
        return cls(location, search, description["source_lang"], description["target_lang"], translates)

    def load(self, glossary: Mapping[str, str] | None = None) -> Rows:
        """Only a run folder can have a `glossary` built in."""
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)

        greedy = self.search.beam_size == 1
        if isinstance(self.location, Path):
            try:
                loaded = tf.saved_model.load(str(self.location))
            except (OSError, ValueError, tf.errors.OpError):
                raise UserError(f"{self.location} is damaged or incomplete; copy or export it again") from None
            return Rows(loaded.signatures, greedy, owner=loaded)

        from nmt_tf.data.vocabulary import Vocabulary
        from nmt_tf.models import load_model
        from nmt_tf.serving.language_model import LanguageModelModule
        from nmt_tf.serving.signatures import TranslationModule

        model = load_model(self.location.trained_model_file())
        vocabulary = Vocabulary.load(self.location.vocabulary_dir)
        if not self.translates:
            return Rows(LanguageModelModule(model, vocabulary, self.search).signature_functions())
        return Rows(TranslationModule(model, vocabulary, self.search, glossary).signature_functions(), greedy)


def _check_applies(search_options: Mapping[str, Any], translates: bool) -> None:
    if not translates and (idle := sorted(search_options.keys() - CONTINUATION_OPTIONS)):
        raise UserError(f"--{idle[0]} does not apply to a language model; remove it")


def _in_batches(texts: Iterable[str], size: int, call: Callable[[list[str], int], list[Row]]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise TypeError("give a list of strings, not one string")
    if size < 1:
        raise UserError(f"batch_size={size} must be at least 1")
    texts = list(texts)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("every text must be a str")
    translations: list[str] = []
    for start in range(0, len(texts), size):
        for row in call(texts[start : start + size], start):
            if row.error:
                raise UserError(f"text {len(translations) + 1}: {row.error}")
            translations.append(row.translation)
    return translations
