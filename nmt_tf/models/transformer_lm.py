"""The Transformer's decoder alone (Liu et al. 2018), with each normalisation in front of its sub-layer."""

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.language_models import TransformerLmConfig
from nmt_tf.layers.attention import Past
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.embedding import AddPositions
from nmt_tf.layers.linear import Tensor, flatten_tokens
from nmt_tf.layers.normalization import LayerNorm
from nmt_tf.layers.transformer_blocks import CausalLayer
from nmt_tf.models.base import Step
from nmt_tf.models.language_model import LanguageModel


@keras.saving.register_keras_serializable(package="nmt_tf")
class TransformerLm(LanguageModel):
    CONFIG = TransformerLmConfig

    def __init__(self, config: TransformerLmConfig, ids: TokenIds, precision: str = "float32") -> None:
        block = config.block()
        self.positions = AddPositions(block.position_layout, dtype=precision, name="positions")
        self.embedding_dropout = Dropout(config.dropout, dtype=precision, name="embedding_dropout")
        self.decoder = [CausalLayer(block, dtype=precision, name=f"decoder_{n + 1}") for n in range(config.layers)]
        self.decoder_norm = LayerNorm(config.width, dtype=precision, name="decoder_output")

        def features(embedded: Tensor) -> Tensor:
            x = self.embedding_dropout(self.positions(embedded))
            for layer in self.decoder:
                x = layer(x)
            return self.decoder_norm(x)

        super().__init__(config, ids, config.width, features)

    def initial_state(self, encoded: Tensor, beams: int) -> tuple[Past, ...]:
        return tuple(layer.self_attention.empty_past(ops.shape(encoded)[0] * beams) for layer in self.decoder)

    def step(self, tokens: Tensor, position: Tensor, state: tuple[Past, ...], encoded: Tensor) -> Step:
        """Its `layer_attention` is over the text so far, and has a row for each hypothesis."""
        x = flatten_tokens(self.positions(self.embedding(ops.reshape(tokens, (-1, 1))), start=position))
        next_state, attention = [], []
        for layer, past in zip(self.decoder, state, strict=True):
            x, past, weights = layer.step(x, past)
            next_state.append(past)
            attention.append(weights)
        features = self.decoder_norm(x)
        return Step(self._logits(features), tuple(next_state), None, features, attention)
