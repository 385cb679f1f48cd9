"""The model of a run folder, or the ensemble of several. Its graph is traced in this process."""

import copy
import dataclasses
import functools
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.memory import ambiguous_pairs
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.graph.built_in import BuiltIn, memory_for
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import load_policy
from nmt_tf.translation.model import Columns, Model, Row, as_array, file_states, lacking_signature, rows_of
from nmt_tf.vocabulary.subwords import Vocabulary

if TYPE_CHECKING:
    from nmt_tf.graph.portions import Signature
    from nmt_tf.models.base import TranslationModel

_KEPT_GRAPHS = 2  # that with a translator's own glossary, and the latest other
_MOST_UNTRACED_CHARACTERS = 1000


class RunModel(Model):
    def __init__(
        self,
        runs: Sequence[RunFolder],
        search: SearchConfig,
        built_in: BuiltIn,
        network: "TranslationModel | None" = None,
    ) -> None:
        """`network` is for a run that is training. By default, the runs' best weights are loaded."""
        config = runs[0].config()
        self.runs, self.search, self.built_in = runs, search, built_in
        self.name, self.task, self.own_terms = str(runs[0].path), config.task, built_in.terms
        self.languages = config.data.source_lang, config.data.target_lang
        self.may_have_memory = bool(built_in.memory)
        # Copies with other terms share these three.
        self._is_in_use = threading.Event()
        self.network = functools.cache(lambda: network or self._load_network())
        self._signatures_with = functools.lru_cache(_KEPT_GRAPHS)(self._build)

    @classmethod
    def open(
        cls, runs: Sequence[RunFolder], search_options: Mapping[str, Any], memory: Sequence[str] | None = None
    ) -> "RunModel":
        """With all that its export would hold. The files `memory` replace its own memory."""
        run = runs[0]
        calibration, config = run.calibration(run.trained_model_file()), run.config()
        config.task.refuse_idle(search_options if memory is None else [*search_options, "memory"])
        built_in = BuiltIn(run.distilled_terms(), Lexicon.of_run(run), memory_for(run, memory), calibration=calibration)
        return cls(runs, dataclasses.replace(config.search, **search_options), built_in)

    def holding(self, **built_in: Any) -> "RunModel":
        """With other values for some fields of `BuiltIn`, as in `holding(memory=None)`."""
        return RunModel(self.runs, self.search, dataclasses.replace(self.built_in, **built_in))

    def with_terms(self, terms: Mapping[str, str]) -> "RunModel":
        model = copy.copy(self)
        model.built_in = dataclasses.replace(self.built_in, terms=terms)
        return model

    def call(self, signature: str, columns: Columns) -> list[Row]:
        """Tracing takes seconds, so a first call that is small, and may be the only one, runs op by op instead."""
        function = self._signatures().get(signature)
        if not function:
            raise lacking_signature(signature)

        import tensorflow as tf

        inputs = [
            tf.constant(as_array(columns[spec.name], spec.dtype == tf.string), spec.dtype)
            for spec in function.input_signature
        ]
        is_small = sum(map(len, columns["text"])) <= _MOST_UNTRACED_CHARACTERS
        run = function.python_function if is_small and not self._is_in_use.is_set() else function
        self._is_in_use.set()
        return rows_of({name: tensor.numpy() for name, tensor in run(*inputs).items()})

    def load(self, optimised: bool = False) -> None:
        start_tensorflow(optimises=optimised)
        self._signatures()
        if optimised:  # for a caller who will keep it
            self._is_in_use.set()

    def reads_matches(self) -> bool:
        return "with_match" in self._signatures()

    def ambiguous_pairs(self) -> Pairs | None:
        return ambiguous_pairs(self.built_in.memory)

    def identity(self) -> object:
        files = [*self.model_files(), *filter(Path.exists, [self.runs[0].shortlist_file])]
        return self.search, file_states(files), self.built_in.memory

    def prefix_languages(self) -> list[str]:
        return [prefix[2:-2] for prefix in Vocabulary.load(self.runs[0].vocabulary_dir).source.prefixes()]

    def model_files(self) -> list[Path]:
        return [run.trained_model_file() for run in self.runs]

    def _signatures(self) -> "Mapping[str, Signature]":
        return self._signatures_with(tuple(self.built_in.terms.items()))

    def _load_network(self) -> "TranslationModel":
        from nmt_tf.models.ensemble import load_models

        return load_models(self.model_files())

    def _build(self, terms: tuple[tuple[str, str], ...]) -> "Mapping[str, Signature]":
        start_tensorflow(optimises=False)

        from nmt_tf.graph.modules import module_of

        run, built_in = self.runs[0], dataclasses.replace(self.built_in, terms=dict(terms))
        vocabulary = Vocabulary.load(run.vocabulary_dir)
        return module_of(self.network(), vocabulary, load_policy(run), self.search, built_in).signature_functions()
