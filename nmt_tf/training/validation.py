"""Scoring the model in training, on raw text, with greedy search."""

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.models.base import TranslationModel
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.serving.attention_maps import AttentionMaps
from nmt_tf.serving.signatures import TranslationModule
from nmt_tf.serving.translator import Rows
from nmt_tf.training.summaries import Summaries

_SHOWN = 3


class Validator:
    def __init__(
        self, model: TranslationModel, vocabulary: Vocabulary, search: SearchConfig, pairs: Pairs, scorer: Scorer
    ) -> None:
        self._pairs, self._scorer = pairs, scorer
        self._rows = Rows(TranslationModule(model, vocabulary, search).signature_functions(), greedy=True)
        self._maps = AttentionMaps(model, vocabulary) if model.config.attends else None

    def translate(self) -> list[str]:
        return [row.translation for row in self._rows.translate(self._pairs.sources)]

    def bleu_and_chrf(self, translations: list[str]) -> tuple[float, float]:
        return self._scorer.bleu_and_chrf(translations, self._pairs.targets)

    def show(self, summaries: Summaries, step: int, translations: list[str]) -> None:
        rows = list(zip(self._pairs.sources, self._pairs.targets, translations, strict=True))[:_SHOWN]
        summaries.translations(step, rows)
        if self._maps:
            summaries.attention(step, (self._maps.of(source, translation).weights for source, _, translation in rows))
