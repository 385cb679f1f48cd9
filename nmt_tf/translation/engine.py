"""Turning what a caller asks for into calls of a signature, of a model on disk or behind a server."""

import copy
import dataclasses
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from nmt_tf.config.data import Codes
from nmt_tf.config.lists import as_flag, split_at_commas
from nmt_tf.config.search import MAX_ROW_BYTES, SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING, TRANSLATION
from nmt_tf.config.translating import BATCH_SIZE, SERVER_BATCH_SIZE, ModelOptions, ServerOptions
from nmt_tf.errors import UserError
from nmt_tf.formats.glossary import Glossary, terms_of
from nmt_tf.formats.languages import are_same, split_prefix
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.runs.folder import RunFolder
from nmt_tf.translation.client import ServingClient
from nmt_tf.translation.loaded_model import Caller, Outputs, refusal
from nmt_tf.translation.model_languages import ModelLanguages
from nmt_tf.translation.reranking import Reranker
from nmt_tf.translation.rewording import call_reworded, rewording_of
from nmt_tf.translation.server_pool import ServerPool
from nmt_tf.translation.stored_model import StoredModel
from nmt_tf.translation.tasks import behaviour_of

_log = logging.getLogger(__name__)


class Request(NamedTuple):
    """A way to call the model that has been checked. Nothing is loaded until it is called."""

    engine: "Engine"
    signature: str
    constants: dict[str, Any]  # inputs that are the same for every text
    terms: Mapping[str, str]  # to build into the graph of a run folder
    reranks: bool

    def load(self) -> Caller:
        return self.engine.caller(self.terms, self.reranks)

    def __call__(self, directives: Sequence[re.Pattern[str] | None] = (), **columns: Sequence[Any]) -> list[Outputs]:
        """`directives` says what each text's placeholders look like, where its file tells."""
        if self.signature in ("alternatives", "align", "score") or self.engine.task != TRANSLATION:
            return self._call(**columns)
        texts, (source, target) = itertools.zip_longest(columns["text"], directives), self.engine.languages
        rewordings = [rewording_of(text, (source, split_prefix(text)[0] or target), own) for text, own in texts]
        return call_reworded(self._call, columns, rewordings)

    def _call(self, **columns: Sequence[Any]) -> list[Outputs]:
        constants = {name: [value] * len(columns["text"]) for name, value in self.constants.items()}
        columns["text"] = self.engine.addressed(columns["text"])
        return self.load().call(self.signature, **columns, **constants)

    def identity(self) -> object:
        """All that decides its results, as far as that can be known of a server."""
        return self.signature, self.constants, self.terms, self.reranks, self.engine.identity()

    def in_batches(self, size: int | None, **columns: Sequence[Any]) -> Iterator[Outputs]:
        size, count = self.engine.batch_size if size is None else size, len(columns["text"])
        if size < 1:
            raise UserError(f"batch_size={size} must be at least 1", "raise it")
        for name, column in columns.items():
            if len(column) != count:
                raise UserError(f"there are {count:,} texts and {len(column):,} {name}s", "give one for each text")
        for start in range(0, count, size):
            yield from self(**{name: column[start : start + size] for name, column in columns.items()})

    def accepted(self, size: int | None, **columns: Sequence[Any]) -> Iterator[Outputs]:
        """As `in_batches`, but the first text that the model refuses raises an error."""
        for number, row in enumerate(self.in_batches(size, **columns), 1):
            if row["error"]:
                raise refusal(f"text {number}", row["error"])
            yield row


def as_texts(texts: Iterable[Any]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise TypeError("give a list of strings, not one string")
    texts = list(texts)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("every text must be a str")
    return texts


class Engine:
    """Checks all that it can at once, and loads TensorFlow and the model when they are first needed."""

    def __init__(self, given: Mapping[str, Any], glossary: Glossary | None = None) -> None:
        """`given` has options of `ModelOptions`, `ServerOptions` and `SearchConfig`."""
        options, server, search = ModelOptions.pick(given), ServerOptions.pick(given), SearchConfig.among(given)
        if bool(options.model or options.ensemble) == bool(server.server):
            raise UserError("give either --model or --server", "see --help")
        self.stored = None if server.server else StoredModel.find(options.model, search, options.ensemble)
        self.name = options.model or as_flag(options.ensemble or server.server)
        self.task = self.stored.task if self.stored else TRANSLATION
        self.stated: tuple[Codes, Codes] = (
            (self.stored.source_lang, self.stored.target_lang) if self.stored else ((), ())
        )
        self._wanted = options.source_lang, options.target_lang
        self.choice = self._choosing(ModelLanguages(*self.stated), *self._wanted) if self.stored else ModelLanguages()
        self._warned: set[str] = set()  # shared with its copies, so that it warns only once
        self.batch_size = BATCH_SIZE if self.stored else SERVER_BATCH_SIZE
        self._search = self.stored.search if self.stored else _search_on_server(search)
        self._is_run = bool(self.stored and isinstance(self.stored.location, RunFolder))
        self._asked_for_greedy = search.get("beam_size") == 1
        self._lm = _language_model(options.lm, self.languages[1]) if options.lm else None
        self._lm_weight = options.lm_weight
        self._loaded_lm: Caller | None = None
        self._is_optimised = False
        self._glossary = glossary
        self.terms = self._own_terms()
        if "memory" in given:
            if not self.stored:
                raise UserError("--memory is built into the server's export", "remove it, or export again")
            self.stored.refuse_memory()
        self._memory = self.stored.memory(given.get("memory")) if self.stored and self._is_run else None
        clients = [] if self.stored else [ServingClient(url, server.timeout, server.retries) for url in server.server]
        self._client = ServerPool(clients) if clients else None
        self._loaded: dict[frozenset[tuple[str, str]], Caller] = {}

    @property
    def languages(self) -> tuple[str, str]:
        return self.choice.languages

    @property
    def calls_at_once(self) -> int:
        return self._client.size if self._client and not self._lm else 1

    def into(self, source: str, target: str) -> "Engine":
        """For other languages of the same model, which is loaded only once."""
        if not (source or target):
            return self
        self.ask_languages()
        engine = copy.copy(self)
        engine.choice = self._choosing(self.choice, source, target)
        engine.terms = engine._own_terms()
        if self._lm:
            _require_language(self._lm, engine.languages[1])
        return engine

    def _own_terms(self) -> dict[str, str]:
        """A student's run folder translates with the glossary that its exports have."""
        location = self.stored.location if self.stored else None
        stored = location.distilled_terms() if isinstance(location, RunFolder) else {}
        return {} if self.choice.is_open else stored | terms_of(self._glossary, self.languages)

    def _choosing(self, choice: ModelLanguages, source: str, target: str) -> ModelLanguages:
        if target and self.stored and len(choice.targets) < 2 and (prefixed := self.stored.prefix_languages()):
            choice = dataclasses.replace(choice, targets=prefixed)
        if target and not choice.targets:
            _log.warning("The model names no target language, so --target_lang only labels its translations.")
        return choice.choosing(source, target)

    def addressed(self, texts: Sequence[str]) -> Sequence[str]:
        """With the prefix of the chosen language, except where a text has its own."""
        unnamed = (text for text in texts if text.strip() and not split_prefix(text)[0])
        if self.choice.is_open and not self._warned and any(unnamed):
            self._warned.add(self.languages[1])
            _log.warning(
                f"Translating into {self.languages[1]}. --target_lang chooses among {as_flag(self.stated[1])}."
            )
        return list(map(self.choice.addressed, texts)) if len(self.choice.targets) > 1 else texts

    def identity(self) -> object:
        models = [model.identity() for model in (self.stored, self._lm) if model]
        return models, self._memory, self._lm_weight, self._asked_for_greedy, self.choice.chosen

    def request(
        self, mode: str = "", glossary: Glossary | None = None, reranks: bool = True, **constants: Any
    ) -> Request:
        """`mode` is the name of a signature, or "" for plain translation. `glossary` adds to the engine's own."""
        signature = behaviour_of(self.task).signature_for(mode, self._search, self.name)
        if any(self._wanted):
            self.ask_languages()
        if self.choice.is_open and (glossary or self._glossary):
            raise UserError("--glossary is for one target language, and the model has several", "give --target_lang")
        terms = {} if mode == "score" else self.terms | terms_of(glossary, self.languages)
        self.task.refuse_idle(["glossary"] * bool(terms))
        reranks = reranks and bool(self._lm) and mode in ("", "alternatives")
        special = "lm" if reranks else mode  # the flag that takes this request away from the model's own search
        lines = "\n".join(map("\t".join, terms.items()))
        can_be_sent = not (special or self._asked_for_greedy) and len(lines.encode(errors="replace")) <= MAX_ROW_BYTES
        if self._is_run and (mode == "score" or terms == self.terms):
            return Request(self, signature, constants, self.terms, reranks)
        if self._is_run and not can_be_sent:
            return Request(self, signature, constants, terms, reranks)
        if not terms:
            return Request(self, signature, constants, {}, reranks)
        if can_be_sent:  # sending the terms with the request saves tracing another graph for a run folder
            return Request(self, "with_glossary", {"glossary": lines}, self.terms if self._is_run else {}, False)
        remedy = "build it in with nmt_tf.export --glossary, or use the run folder"
        if special or self._asked_for_greedy:
            raise UserError(f"an export takes no --glossary with --{special or 'beam_size=1'}", remedy)
        raise UserError(f"--glossary has over {MAX_ROW_BYTES:,} bytes, too many for a request", remedy)

    def calling(self, model: Caller) -> "Engine":
        """For an export that someone else has loaded."""
        engine = copy.copy(self)
        engine._loaded = {frozenset(): model}
        return engine

    def ask_languages(self) -> None:
        """A server's are known only after this, as asking takes a request."""
        if self._client and not any(self.stated):
            sources, targets = map(split_at_commas, self._client.languages())
            stated = sources, targets
            self.choice, self.stated = self._choosing(ModelLanguages(*stated), *self._wanted), stated

    def refuse_greedy(self, mode: str) -> None:
        """Refuse --beam_size=1 where it would have no effect: an export is greedy only in plain translation."""
        if (flag := "lm" if self._lm else mode) and self._asked_for_greedy and not self._is_run:
            raise UserError(f"--beam_size=1 with --{flag} needs a run folder", "remove it")

    def caller(self, terms: Mapping[str, str], reranks: bool = False) -> Caller:
        model = self._client or self._loaded_with(terms)
        if not (reranks and self._lm):
            return model
        self._loaded_lm = self._loaded_lm or self._lm.load()
        return Reranker(model, self._loaded_lm, self._lm_weight)

    def _loaded_with(self, terms: Mapping[str, str]) -> Caller:
        """The model with `terms` built in. Two models stay loaded: that with the engine's own terms, and the latest
        other.
        """
        assert self.stored
        key, own = frozenset(terms.items()), frozenset(self.terms.items())
        if key not in self._loaded:
            for other in self._loaded.keys() - {own}:
                del self._loaded[other]
            self._loaded[key] = self.stored.load(BuiltIn(terms, memory=self._memory), self._is_optimised)
        return self._loaded[key]

    def load(self) -> Caller:
        """Load it now, for a caller that will keep it, and so gains from an optimised graph."""
        self._is_optimised = True
        return self.caller(self.terms if self._is_run else {})


def _search_on_server(search: Mapping[str, Any]) -> SearchConfig:
    for name, value in search.items():
        if (name, value) != ("beam_size", 1):
            raise UserError(f"--{name} is built into the server's export", "remove it, or export again")
    return dataclasses.replace(SearchConfig(), **search)


def _language_model(path: str, target_lang: str) -> StoredModel:
    lm = StoredModel.find(path, {})
    lm.task.require(LANGUAGE_MODELLING, f"--lm={path}", "give a model trained with --model=rnn_lm or its like")
    _require_language(lm, target_lang)
    return lm


def _require_language(lm: StoredModel, target_lang: str) -> None:
    if lm.target_lang and target_lang and not are_same(lm.target_lang, [target_lang]):
        raise UserError(
            f"--lm={lm.name} is of {as_flag(lm.target_lang)}, but the translations are in {target_lang}", "give another"
        )
