"""What a `Translator` needs of a model, whether that is a run, an export or a remote server."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nmt_tf.config.data import Codes
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import TRANSLATION, Task
from nmt_tf.config.translating import BATCH_SIZE
from nmt_tf.corpus.memory import with_contexts
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.formats.languages import Languages
from nmt_tf.translation.languages import LanguageChoice
from nmt_tf.translation.memory import ExactMemory, Memory
from nmt_tf.translation.memory_files import MemoryFiles

Columns = Mapping[str, Sequence[Any]]  # a signature's inputs by their names, each with a value for each text
ANY_EXPORT_TAKES = {"beam_size": 1, "glossary_mode": "exact"}  # it has a signature for each of these search options
Row = dict[str, Any]  # a signature's outputs for one text, as JSON would give them


class Model(abc.ABC):
    """Making one checks its options. TensorFlow and the weights are loaded only when they are first needed."""

    name: str  # for messages
    task: Task
    search: SearchConfig
    languages: tuple[Codes, Codes]  # that it reads and writes; a server's are known only after `ask_languages`
    own_terms: Mapping[str, str] = {}  # that a translator must add to any glossary, as a student's run folder has
    is_made_greedy = False  # --beam_size=1 was asked of an export, which has that only for plain translation
    is_made_exact = False  # and likewise --glossary_mode=exact
    is_remote = False
    may_have_memory = True  # in its graph
    memory_files: MemoryFiles | None = None  # of --memory, where the graph cannot take them
    batch_size, calls_at_once = BATCH_SIZE, 1

    @abc.abstractmethod
    def call(self, signature: str, columns: Columns) -> list[Row]: ...

    @abc.abstractmethod
    def load(self, optimised: bool = False) -> None:
        """Load it now. Optimising a signature takes some seconds at its first call, and speeds up only small calls."""

    @abc.abstractmethod
    def identity(self) -> object:
        """What changes whenever its results do, as far as that can be known."""

    def with_terms(self, terms: Mapping[str, str]) -> "Model | None":
        """The same model with this glossary built in; or None, where terms can only be sent with a request."""
        return None

    def reads_matches(self) -> bool:
        """Whether it has the signature with_match. Finding out may load it."""
        return False

    def memories(self, languages: Languages) -> list[Memory]:
        """Those that Python consults for it. The first outranks the others, and all outrank that in its graph."""
        return [*(self.memory_files.memories(languages) if self.memory_files else []), self._ambiguous_memory]

    def ambiguous_pairs(self) -> Pairs | None:
        """Those of its graph's memory that only a context tells apart."""
        return None

    @functools.cached_property
    def _ambiguous_memory(self) -> Memory:
        return ExactMemory(with_contexts(self.ambiguous_pairs() or Pairs([], [])))

    @functools.cached_property
    def hidden_terms(self) -> Mapping[str, str]:
        """Those that its graph applies without being told."""
        return {}

    def may_have_term(self, word: str) -> bool:
        """In a built-in glossary, which a term that is sent would outrank. A server does not tell."""
        return False

    def ask_languages(self) -> tuple[Codes, Codes]:
        return self.languages

    def choosing(self, source: str, target: str) -> LanguageChoice:
        choice = LanguageChoice(*self.languages)
        if target and len(choice.targets) < 2 and (prefixed := self.prefix_languages()):
            choice = dataclasses.replace(choice, targets=prefixed)
        return choice.choosing(source, target)

    def prefix_languages(self) -> list[str]:
        """Those that a text's prefix may name. An imported model may have more than its `languages`."""
        return []

    @property
    def usual_signature(self) -> str:
        """For plain translation, or for a language model's sampling."""
        return "greedy" if self.task == TRANSLATION and self.search.beam_size == 1 else "serving_default"

    @property
    def is_multilingual(self) -> bool:
        return any(len(codes) > 1 for codes in self.languages)


class Call(NamedTuple):
    """One call of a model, and how its rows become a row for each of the caller's texts."""

    model: Model
    signature: str
    columns: Columns
    finish: Callable[[list[Row]], list[Row]] = list

    @property
    def can_take_matches(self) -> bool:
        """Whether with_match would search as this signature does."""
        is_usual = self.signature in (self.model.usual_signature, "serving_default", "with_glossary", "with_match")
        return is_usual and not (self.model.is_made_greedy or self.model.is_made_exact)


def file_states(files: Sequence[Path]) -> list[tuple[int, int]]:
    return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def engine_for(model: object, has_litert: bool, asked: str) -> str:
    """`asked` is the value of --engine."""
    if asked == "litert" and not has_litert:
        raise UserError(f"{model} has no network for --engine=litert", "give an export that was written with --litert")
    return "litert" if has_litert and asked != "tensorflow" else "tensorflow"


def lacking_signature(signature: str) -> UserError:
    return UserError(f"this export has no {signature} signature", "export the run again")


def as_array(column: Sequence[Any], is_text: bool) -> Sequence[Any] | np.ndarray:
    """An input for TensorFlow. A text may be a string, even one with a lone surrogate, or bytes."""
    if not is_text:
        return list(column)
    return np.array([text.encode(errors="replace") if isinstance(text, str) else text for text in column], object)


def rows_of(arrays: Mapping[str, np.ndarray]) -> list[Row]:
    outputs = {name: _decoded(array.tolist()) for name, array in arrays.items()}
    return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    return value.decode() if isinstance(value, bytes) else value
