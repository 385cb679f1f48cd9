"""The one path from a text to its translation. The commands, Python, validation and the server all take it.

On the way to the model, a string with a syntax becomes its sentences, a text gets the prefix of its target language,
the glossary is built in or sent along, and the memories in Python are consulted. On the way back, alternatives are
reranked and the sentences are joined.
"""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

from nmt_tf.config.lists import as_flag
from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.config.translating import SET_BATCH_SIZE
from nmt_tf.errors import UserError
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.glossary import Glossary, terms_of
from nmt_tf.formats.languages import split_prefix
from nmt_tf.translation.hints import Hint
from nmt_tf.translation.memory import Confirmed, Memory
from nmt_tf.translation.model import Call, Columns, Model, Row
from nmt_tf.translation.recalling import Recalling, recalled
from nmt_tf.translation.reranking import Reranker, only_the_best
from nmt_tf.translation.rewording import merged, rewordings_of, with_reworded
from nmt_tf.translation.term_use import lacks_term

_log = logging.getLogger(__name__)
_WHOLE_TEXTS = ("", "sample")  # the modes whose results can be put together from those of a message's branches
_REMEMBERED = ("", "alternatives")  # those in which a memory in Python can stand in for the model


class Translator:
    """A `mode` is "" for plain translation, or one of the signatures in `config.translating.MODES`."""

    def __init__(
        self,
        model: Model,
        glossary: Glossary | None = None,
        languages: Languages = ("", ""),
        reranker: Reranker | None = None,
    ) -> None:
        """`languages` choose among those of a multilingual model."""
        self.model, self.reranker, self._wanted = model, reranker, languages
        self._glossary = glossary  # which a run folder builds into its graph
        self._added_glossary: Glossary | None = None
        self._memories: tuple[tuple[str, Memory], ...] = ()  # each with its target language
        self._warned_of: set[str] = set()  # shared with its copies, so that it warns only once
        self._settle()

    def for_languages(self, source: str, target: str) -> Self:
        """For other languages of the same model, which is loaded only once. An empty side stays as it is."""
        if not (source or target):
            return self
        self.ask_languages()
        translator = copy.copy(self)
        translator._wanted = source or self._wanted[0], target or self._wanted[1]
        translator._settle()
        return translator

    def with_glossary(self, glossary: Glossary | None) -> Self:
        """With terms that add to those which it has."""
        if not glossary:
            return self
        translator = copy.copy(self)
        translator._added_glossary = glossary
        translator._terms = translator._with_added_terms()
        return translator

    def keeping(self, name: str) -> Self:
        """With `name` as a further term, which is copied. It is this translator itself if a glossary has the name."""
        if any(name.lower() in term.lower() for term in self._terms) or self.model.may_have_term(name):
            return self
        translator = copy.copy(self)
        translator._terms = self._terms | {name: ""}
        return translator

    def with_memory(self, pairs: Iterable[Confirmed]) -> Self:
        """With confirmed pairs for its present target language, which outrank those that it and its model have.

        Each is a source and a target, as in `[("Save", "Enregistrer")]`, and optionally a context.
        """
        translator = copy.copy(self)
        translator._memories = (self.choice.languages[1], Memory(pairs)), *self._memories
        return translator

    def memories(self, languages: Languages) -> list[Memory]:
        """Those in Python, by rank."""
        own = [memory for target, memory in self._memories if target in ("", languages[1])]
        return [*own, *self.model.memories(languages)]

    def without_reranker(self) -> Self:
        translator = copy.copy(self)
        translator.reranker = None
        return translator

    def ask_languages(self) -> None:
        """A server's are known only after this, as asking takes a request."""
        if self.model.ask_languages() != self._stated:
            self._settle()

    def check(self, mode: str = "") -> None:
        """Refuse a mode, or a glossary, that the model cannot take. Nothing is loaded."""
        self._route(mode)

    def load_model(self, optimised: bool = False) -> None:
        """Load it now, instead of at the first text."""
        (self.model.with_terms(self._lasting_terms) or self.model).load(optimised)

    def identity(self) -> object:
        """All that decides its results, as far as that can be known of a server."""
        reranker = self.reranker and (self.reranker.language_model.identity(), self.reranker.weight)
        pairs: list[object] = [list(memory) for _, memory in self._memories]
        pairs += [self.model.memory_files.identity()] if self.model.memory_files else []
        return self.model.identity(), reranker, self._terms, self.choice.chosen, *pairs

    def prepare(
        self, mode: str, columns: Columns, syntaxes: Sequence[Syntax | None] = (), hints: Sequence[Hint] = ()
    ) -> Call:
        """`syntaxes` has each text's dialects, and `hints` its context and old translation, where its file tells."""
        texts, reranker = columns["text"], self._reranker_for(mode)
        can_be_reworded = mode in _WHOLE_TEXTS and self.model.task == TRANSLATION
        self.ask_languages()
        model, signature, constants = self._route(mode)
        rewordings = rewordings_of(
            texts if can_be_reworded else [],
            self.choice.languages,
            syntaxes,
            lambda text: model.may_have_memory or self._remembers(text),
        )
        columns = with_reworded({**columns, "hint": hints or [Hint()] * len(texts)}, rewordings)
        hints, columns["text"] = columns.pop("hint"), self._addressed(columns["text"])
        columns |= {name: [value] * len(columns["text"]) for name, value in constants.items()}

        def reranked(rows: list[Row]) -> list[Row]:
            if not (reranker and rows):
                return rows
            return reranker.reranked(rows) if mode else list(map(only_the_best, reranker.reranked(rows)))

        call = self.recalling(Call(model, signature, columns, reranked), mode, hints)
        return call._replace(finish=lambda rows: merged(call.finish(rows), rewordings))

    def recalling(self, call: Call, mode: str = "", hints: Sequence[Hint] = ()) -> Call:
        """The call that is left when the memories in Python have been consulted."""
        if mode not in _REMEMBERED:
            return call
        texts = call.columns["text"]
        recallings = [
            Recalling(text, hint, self._memories_for(text), self._lacks_term, call, mode)
            for text, hint in zip(texts, hints or [Hint()] * len(texts), strict=True)
        ]
        return recalled(call, recallings)

    def rows(
        self, mode: str, columns: Columns, syntaxes: Sequence[Syntax | None] = (), hints: Sequence[Hint] = ()
    ) -> list[Row]:
        """The results of one batch. A text that the model refuses has an "error"."""
        call = self.prepare(mode, columns, syntaxes, hints)
        return call.finish(call.model.call(call.signature, call.columns) if call.columns["text"] else [])

    def in_batches(self, mode: str, columns: Columns, size: int | None = None) -> Iterator[Row]:
        """As `rows`, for any number of texts."""
        self.check(mode)
        size, count = self.model.batch_size if size is None else size, len(columns["text"])
        if size < 1:
            raise UserError(f"batch_size={size} must be at least 1", "raise it")
        for name, column in columns.items():
            if len(column) != count:
                raise UserError(f"there are {count:,} texts and {len(column):,} {name}s", "give one for each text")
        for start in range(0, count, size):
            yield from self.rows(mode, {name: column[start : start + size] for name, column in columns.items()})

    def translations(self, texts: Sequence[str], where: str = "") -> list[str]:
        """Of a whole set. A refused text raises an error that begins with `where`, or without that, gets ""."""
        rows = self.in_batches("", {"text": texts}, SET_BATCH_SIZE)
        return [row["translation"] for row in (accepted(rows, where) if where else rows)]

    def _settle(self) -> None:
        """Choose the languages, and read the glossaries for them."""
        self._stated, self.choice = self.model.languages, self.model.choosing(*self._wanted)
        if self.reranker:
            self.reranker.require_language(self.choice.languages[1])
        self._lasting_terms = {**self.model.own_terms, **self._terms_of(self._glossary)}
        self._terms = self._with_added_terms()

    def _with_added_terms(self) -> dict[str, str]:
        return self._lasting_terms | self._terms_of(self._added_glossary)

    def _terms_of(self, glossary: Glossary | None) -> dict[str, str]:
        """A glossary cannot be read until its target language is known."""
        return {} if self.choice.is_open else terms_of(glossary, self.choice.languages)

    def _memories_for(self, text: str) -> list[Memory]:
        """Those of its own target language."""
        source, target = self.choice.languages
        target = split_prefix(self.choice.addressed(text))[0] or target
        return list(filter(None, self.memories((source, target))))

    def _remembers(self, text: str) -> bool:
        rest = split_prefix(text)[1]
        return any(memory.targets(rest) or memory.targets(rest.strip()) for memory in self._memories_for(text))

    def _lacks_term(self, source: str, target: str) -> bool:
        return lacks_term(source, target, {**self.model.hidden_terms, **self._terms})

    def _route(self, mode: str) -> tuple[Model, str, Mapping[str, str]]:
        """The model to call, its signature, and any input that is the same for every text."""
        signature = self._signature(mode)
        if any(self._wanted):
            self.ask_languages()
        if self._wanted[1] and not self.choice.targets:
            self._warn_once("The model names no target language, so --target_lang only labels its translations.")
        if self.choice.is_open and (self._glossary or self._added_glossary):
            raise UserError("--glossary is for one target language, and the model has several", "give --target_lang")
        if self.model.memory_files and mode in ("sample", "align"):
            raise UserError(f"with --{mode}, --memory needs a run folder with one pair of languages", "remove it")
        if self._terms:
            self.model.task.refuse_idle(["glossary"])
        built_in = self.model.with_terms(self._lasting_terms)
        has_all_terms = self._terms == (self._lasting_terms if built_in else {}) and not self.model.is_made_exact
        if mode == "score" or has_all_terms:
            return built_in or self.model, signature, {}

        # Sending the terms saves a run folder from tracing another graph, but only plain translation takes them.
        other_search = self.flag_of_other_search(mode) or ("beam_size=1" if self.model.is_made_greedy else "")
        lines = "\n".join(map("\t".join, self._terms.items()))
        if not other_search and len(lines.encode(errors="replace")) <= MAX_ROW_BYTES:
            signature = "with_exact_glossary" if self.model.is_made_exact else "with_glossary"
            return built_in or self.model, signature, {"glossary": lines}
        if built_in := self.model.with_terms(self._terms):
            return built_in, signature, {}
        remedy = "build it in with nmt_tf.export --glossary, or use the run folder"
        if other_search:
            flag = "glossary" if self._terms else "glossary_mode"
            raise UserError(f"an export takes no --{flag} with --{other_search}", remedy)
        raise UserError(f"--glossary has over {MAX_ROW_BYTES:,} bytes, too many for a request", remedy)

    def flag_of_other_search(self, mode: str) -> str:
        """The flag that takes a request away from the model's own search, or ""."""
        return "lm" if self._reranker_for(mode) else mode

    def _reranker_for(self, mode: str) -> Reranker | None:
        return self.reranker if mode in ("", "alternatives") else None

    def _signature(self, mode: str) -> str:
        if self.model.task != TRANSLATION:
            if mode != "sample":
                raise UserError(
                    f"{self.model.name} is a language model, which cannot translate",
                    "give it as --lm, or continue text with --sample",
                )
            return self.model.usual_signature
        if self._reranker_for(mode):
            return "alternatives"
        return mode or self.model.usual_signature

    def _addressed(self, texts: Sequence[str]) -> Sequence[str]:
        """With the prefix of the chosen language, except where a text has its own."""
        if len(self.choice.targets) < 2:
            return texts
        if self.choice.is_open and any(text.strip() and not split_prefix(text)[0] for text in texts):
            default, targets = self.choice.languages[1], as_flag(self.choice.targets)
            self._warn_once(f"Translating into {default}. --target_lang chooses among {targets}.")
        return list(map(self.choice.addressed, texts))

    def _warn_once(self, message: str) -> None:
        if message not in self._warned_of:
            self._warned_of.add(message)
            _log.warning(message)


def accepted(rows: Iterable[Row], where: str = "text") -> Iterator[Row]:
    """The first row that the model refused raises an error, whose message already holds any remedy."""
    for number, row in enumerate(rows, 1):
        if error := row["error"]:
            raise UserError(f"{where} {number}: {error}")
        yield row
