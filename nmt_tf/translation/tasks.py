"""All that a translator and a language model do differently, from reading a corpus to being scored.

Other code calls `behaviour_of(task)`, and never tests which kind of model it has.
"""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from nmt_tf.config.run import RunConfig
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING, TRANSLATION, Task
from nmt_tf.corpus.audit import Audit, PairAudit
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.prepared import DirectedPairs
from nmt_tf.errors import UserError
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.scoring.directions import quick_figures, together
from nmt_tf.scoring.figures import Figures
from nmt_tf.scoring.metrics import Scorer, Scores
from nmt_tf.scoring.perplexity import Perplexity
from nmt_tf.text.policy import StripSpans, TextPolicy
from nmt_tf.text.slot_policy import SlotPolicy
from nmt_tf.translation.loaded_model import Caller, LoadedModel, call_on_all

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel
    from nmt_tf.vocabulary.subwords import Vocabulary

Example = dict[str, str]  # texts by their labels, such as "source" and "translation"
_EXAMPLES = 3


class Evaluation(NamedTuple):
    scores: Scores
    examples: list[Example]


class Behaviour(abc.ABC):
    AUDIT: ClassVar[type[Audit]]
    POLICY: ClassVar[type[TextPolicy]]  # the text policy of a new run
    EXPORT_FACTS: ClassVar[dict[str, Any]]  # added to an export's description; by these `StoredModel` knows its task
    EXAMPLES_TAG: ClassVar[str]  # in TensorBoard
    TRY_FLAGS: ClassVar[str]  # the flags that the translate command needs for such a model

    @abc.abstractmethod
    def module(
        self, model: "TranslationModel", vocabulary: "Vocabulary", search: SearchConfig, built_in: BuiltIn
    ) -> Any:
        """A tf.Module with `signature_functions()`."""

    @abc.abstractmethod
    def signature_for(self, mode: str, search: SearchConfig, name: str) -> str:
        """`mode` is "sample", "alternatives", "align", "score", or "" for plain translation. `name` is the model's."""

    @abc.abstractmethod
    def scorer(self, config: RunConfig) -> Scorer: ...

    @abc.abstractmethod
    def validate(self, model: LoadedModel, pairs: Pairs, scorer: Scorer) -> tuple[Figures, list[Example]]:
        """The quick figures that choose among a run's checkpoints."""

    @abc.abstractmethod
    def evaluate(self, model: LoadedModel, pairs: Pairs, scorer: Scorer) -> Evaluation:
        """The full scores that end a run."""

    @abc.abstractmethod
    def text_to_try(self, pairs: Pairs) -> str: ...


class Translating(Behaviour):
    AUDIT, POLICY = PairAudit, SlotPolicy
    EXPORT_FACTS: ClassVar[dict[str, Any]] = {}
    EXAMPLES_TAG, TRY_FLAGS = "valid/translations", ""

    def module(
        self, model: "TranslationModel", vocabulary: "Vocabulary", search: SearchConfig, built_in: BuiltIn
    ) -> Any:
        from nmt_tf.graph.signatures import TranslationModule

        return TranslationModule(model, vocabulary, search, built_in)

    def signature_for(self, mode: str, search: SearchConfig, name: str) -> str:
        return mode or ("greedy" if search.beam_size == 1 else "serving_default")

    def scorer(self, config: RunConfig) -> Scorer:
        """Of the first target language, once all are known to have their tokenisers."""
        first, *_ = (Scorer(target, tokenize=config.training.tokenize) for _, target in config.data.directions)
        return first

    def validate(self, model: LoadedModel, pairs: Pairs, scorer: Scorer) -> tuple[Figures, list[Example]]:
        translations = [row.translation for row in model.translate(pairs.sources)]
        if isinstance(pairs, DirectedPairs):
            return quick_figures(scorer, translations, pairs), _examples(pairs, translations)
        figures = dict(zip(TRANSLATION.metrics, scorer.bleu_and_chrf(translations, pairs.targets), strict=True))
        return figures, _examples(pairs, translations)

    def evaluate(self, model: LoadedModel, pairs: Pairs, scorer: Scorer) -> Evaluation:
        translations = [row.translation for row in model.translate(pairs.sources)]
        if not isinstance(pairs, DirectedPairs):
            return Evaluation(scorer.report(translations, [pairs.targets]), _examples(pairs, translations))
        each = {
            direction: scorer.for_language(direction[1]).report(translations[own], [pairs.targets[own]])
            for direction, own in pairs.directions.items()
        }
        return Evaluation(together(each), _examples(pairs, translations))

    def text_to_try(self, pairs: Pairs) -> str:
        return pairs.sources[0]


def _examples(pairs: Pairs, translations: list[str]) -> list[Example]:
    """The first pairs, taken from each direction in turn."""
    parts = list(pairs.directions.values()) if isinstance(pairs, DirectedPairs) else [slice(0, len(pairs))]
    rows = [part.start + n for n in range(_EXAMPLES) for part in parts if part.start + n < part.stop][:_EXAMPLES]
    return [{"source": pairs.sources[n], "translation": translations[n], "reference": pairs.targets[n]} for n in rows]


class LanguageModelling(Behaviour):
    AUDIT, POLICY = Audit, StripSpans
    EXPORT_FACTS: ClassVar[dict[str, Any]] = {"language_model": True}
    EXAMPLES_TAG, TRY_FLAGS = "valid/samples", " --sample"

    def module(
        self, model: "TranslationModel", vocabulary: "Vocabulary", search: SearchConfig, built_in: BuiltIn
    ) -> Any:
        from nmt_tf.graph.language_model import LanguageModelModule

        return LanguageModelModule(model, vocabulary, search)

    def signature_for(self, mode: str, search: SearchConfig, name: str) -> str:
        if mode != "sample":
            raise UserError(
                f"{name} is a language model, which cannot translate", "give it as --lm, or continue text with --sample"
            )
        return "serving_default"

    def scorer(self, config: RunConfig) -> Scorer:
        return Scorer()  # no BLEU is computed, so the language's tokeniser need not be installed

    def validate(self, model: LoadedModel, pairs: Pairs, scorer: Scorer) -> tuple[Figures, list[Example]]:
        return {"perplexity": self.perplexity(model, pairs.targets)["perplexity"]}, _samples(model, "")

    def evaluate(self, model: LoadedModel, pairs: Pairs, scorer: Scorer) -> Evaluation:
        return Evaluation(self.perplexity(model, pairs.targets), _samples(model, self.text_to_try(pairs)))

    def text_to_try(self, pairs: Pairs) -> str:
        return pairs.targets[0].split()[0]

    def perplexity(self, model: Caller, texts: Sequence[str]) -> Scores:
        """Protected spans, which the model never sees, do not count as words."""
        words = [len(self.POLICY.CORPUS_VIEW.words_of(text).split()) for text in texts]
        perplexity = Perplexity.of(words, call_on_all(model, "score", texts))
        return Scores(perplexity.as_json(), str(perplexity))


def _samples(model: LoadedModel, prompt: str) -> list[Example]:
    rows = model.call(
        "serving_default", text=[prompt] * _EXAMPLES, seed=range(_EXAMPLES), temperature=[1.0] * _EXAMPLES
    )
    return [{"sample": row["text"]} for row in rows]


def behaviour_of(task: Task) -> Behaviour:
    behaviours: dict[Task, Behaviour] = {TRANSLATION: Translating(), LANGUAGE_MODELLING: LanguageModelling()}
    return behaviours[task]
