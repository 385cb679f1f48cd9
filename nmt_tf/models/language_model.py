"""What the language models share: no source, and an output layer tied to the embeddings (Press and Wolf 2017)."""

from collections.abc import Callable

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.language_models import LanguageModelConfig
from nmt_tf.layers.class_softmax import ClassSoftmax
from nmt_tf.layers.embedding import tied_embedding
from nmt_tf.layers.linear import Bias, Tensor
from nmt_tf.models.base import OutputWeights, TranslationModel


class LanguageModel(TranslationModel):
    """A decoder with no encoder. `encode` gives a column of zeros, which only tells a search the batch size."""

    def __init__(
        self, config: LanguageModelConfig, ids: TokenIds, width: int, features_of: Callable[[Tensor], Tensor]
    ) -> None:
        """`features_of` takes embeddings, and gives features; both are [batch, time, `width`]."""
        self.embedding = tied_embedding(ids.size, width, name="embedding")
        self.output_bias = Bias(ids.size, dtype="float32", name="output_bias")
        self.factors = ClassSoftmax(ids.size, config.classes, width, name="factors") if config.classes else None
        target = keras.Input((None,), dtype="int32", name="target")
        features = features_of(self.embedding(target))
        super().__init__(config, ids, [target], features, self._logits(features))

    def inputs_from(self, source: Tensor, shifted_target: Tensor) -> list[Tensor]:
        return [shifted_target]

    def output_weights(self) -> OutputWeights:
        return OutputWeights(self.embedding.embeddings, self.output_bias.bias)

    def factored_log_probs(self, features: Tensor, labels: Tensor) -> Tensor | None:
        if not self.factors:
            return None
        return self.factors.log_probs_of(labels, features, *map(ops.convert_to_tensor, self.output_weights()))

    def encode(self, source: Tensor) -> Tensor:
        return ops.zeros((ops.shape(source)[0], 1))

    def _logits(self, features: Tensor) -> Tensor:
        logits = self.output_bias(self.embedding(features, reverse=True))
        return self.factors(features, logits) if self.factors else logits
