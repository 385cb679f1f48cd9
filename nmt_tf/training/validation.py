"""Scoring the model in training, on raw text, with greedy search."""

import numpy as np
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.tokenizer import with_end
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.models.base import TranslationModel
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.search.forced import forced_attention
from nmt_tf.serving.signatures import TranslationModule
from nmt_tf.serving.translator import Rows
from nmt_tf.training.summaries import Summaries

_SHOWN = 3
_PICTURED_TOKENS = 64


class Validator:
    def __init__(
        self, model: TranslationModel, vocabulary: Vocabulary, search: SearchConfig, pairs: Pairs, scorer: Scorer
    ) -> None:
        self._pairs, self._scorer, self._ids = pairs, scorer, vocabulary.ids
        self._module = TranslationModule(model, vocabulary, search)
        self._rows = Rows(self._module.signature_functions(), greedy=True)
        ids = tf.TensorSpec([None, None], tf.int32)
        self._attention = tf.function(
            lambda source, target: forced_attention(model, source, target), input_signature=[ids, ids], autograph=False
        )

    def translate(self) -> list[str]:
        return [row.translation for row in self._rows.translate(self._pairs.sources)]

    def bleu_and_chrf(self, translations: list[str]) -> tuple[float, float]:
        return self._scorer.bleu_and_chrf(translations, self._pairs.targets)

    def show(self, summaries: Summaries, step: int, translations: list[str]) -> None:
        rows = list(zip(self._pairs.sources, self._pairs.targets, translations, strict=True))[:_SHOWN]
        summaries.translations(step, rows)
        summaries.attention(step, (self._attention_map(source, translation) for source, _, translation in rows))

    def _attention_map(self, source: str, translation: str) -> np.ndarray:
        sides = ((self._module.source_tokenizer, source), (self._module.target_tokenizer, translation))
        ids = (with_end(side.encode(tf.constant([text]))[:, :_PICTURED_TOKENS], self._ids) for side, text in sides)
        return self._attention(*ids)[0].numpy()
