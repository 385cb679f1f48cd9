"""Scoring the model in training, on raw text: a translator with greedy search, a language model by perplexity."""

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.models.base import TranslationModel
from nmt_tf.scoring.figures import OF_LANGUAGE_MODEL, OF_TRANSLATOR, Figures
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.serving.attention_maps import AttentionMaps
from nmt_tf.serving.language_model import LanguageModelModule
from nmt_tf.serving.signatures import TranslationModule
from nmt_tf.serving.translator import Rows
from nmt_tf.training.summaries import Summaries

_SHOWN = 3


class _Translating:
    NAMES = OF_TRANSLATOR

    def __init__(self, model: TranslationModel, vocabulary: Vocabulary, config: RunConfig, pairs: Pairs) -> None:
        self._pairs, self._scorer = pairs, Scorer(config.data.target_lang)
        self._rows = Rows(TranslationModule(model, vocabulary, config.search).signature_functions(), greedy=True)
        self._maps = AttentionMaps(model, vocabulary) if model.config.attends else None
        self._translations: list[str] = []

    def measure(self) -> Figures:
        self._translations = [row.translation for row in self._rows.translate(self._pairs.sources)]
        return dict(zip(self.NAMES, self._scorer.bleu_and_chrf(self._translations, self._pairs.targets), strict=True))

    def show(self, summaries: Summaries, step: int) -> None:
        """The first of the sentences that were last measured."""
        rows = [
            {"source": source, "reference": reference, "translation": translation}
            for (source, reference), translation in zip(self._pairs, self._translations[:_SHOWN], strict=False)
        ]
        summaries.texts(step, "valid/translations", rows)
        if self._maps:
            summaries.attention(step, (self._maps.of(row["source"], row["translation"]).weights for row in rows))


class _Predicting:
    NAMES = OF_LANGUAGE_MODEL

    def __init__(self, model: TranslationModel, vocabulary: Vocabulary, config: RunConfig, pairs: Pairs) -> None:
        self._texts = pairs.targets
        self._rows = Rows(LanguageModelModule(model, vocabulary, config.search).signature_functions())

    def measure(self) -> Figures:
        return {"perplexity": self._rows.perplexity(self._texts).per_word}

    def show(self, summaries: Summaries, step: int) -> None:
        samples = self._rows.sample([""] * _SHOWN, 0, 1.0)
        summaries.texts(step, "valid/samples", ({"sample": row.translation} for row in samples))


Validator = _Translating | _Predicting


def validator_for(model: TranslationModel, vocabulary: Vocabulary, config: RunConfig, pairs: Pairs) -> Validator:
    return (_Translating if config.model.TRANSLATES else _Predicting)(model, vocabulary, config, pairs)
