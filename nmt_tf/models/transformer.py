"""The Transformer of Vaswani et al. 2017, with all embeddings tied (section 3.4).

`norm="pre"` moves each normalisation in front of its sub-layer (Xiong et al. 2020), which needs less warm-up.
"""

from typing import NamedTuple

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import TransformerConfig
from nmt_tf.layers.attention import KeysValues, padding_bias
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.embedding import AddPositions, tied_embedding
from nmt_tf.layers.linear import Bias, Tensor, flatten_tokens
from nmt_tf.layers.normalization import LayerNorm
from nmt_tf.layers.transformer_blocks import DecoderLayer, EncoderLayer
from nmt_tf.models.base import OutputWeights, Step, TranslationModel


class Memory(NamedTuple):
    layers: tuple[KeysValues, ...]
    bias: Tensor  # [batch, 1, 1, source]


@keras.saving.register_keras_serializable(package="nmt_tf")
class Transformer(TranslationModel):
    CONFIG = TransformerConfig

    def __init__(self, config: TransformerConfig, ids: TokenIds, precision: str = "float32") -> None:
        def final_norm(name: str) -> keras.layers.Layer:
            if config.norm == "pre":
                return LayerNorm(config.width, dtype=precision, name=name)
            return keras.layers.Identity(dtype=precision, name=name)

        self.embedding = tied_embedding(ids.size, config.width, name="embedding")
        self.positions = AddPositions(config.position_layout, dtype=precision, name="positions")
        self.embedding_dropout = Dropout(config.dropout, dtype=precision, name="embedding_dropout")
        self.encoder = [
            EncoderLayer(config, dtype=precision, name=f"encoder_{n + 1}") for n in range(config.encoder_layers)
        ]
        self.encoder_norm = final_norm("encoder_output")
        self.decoder = [
            DecoderLayer(config, dtype=precision, name=f"decoder_{n + 1}") for n in range(config.decoder_layers)
        ]
        self.decoder_norm = final_norm("decoder_output")
        self.output_bias = Bias(ids.size, dtype="float32", name="output_bias") if config.output_bias else None

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        is_token = ops.not_equal(source, ids.pad)
        encoded = self._encode(source, is_token)
        x = self._embed(target)
        for layer in self.decoder:
            x = layer(x, encoded, is_token)
        features = self.decoder_norm(x)
        super().__init__(config, ids, [source, target], features, self._logits(features))

    def output_weights(self) -> OutputWeights:
        return OutputWeights(self.embedding.embeddings, self.output_bias.bias if self.output_bias else None)

    def encode(self, source: Tensor) -> Memory:
        is_token = ops.not_equal(source, self.ids.pad)
        encoded = self._encode(source, is_token)
        return Memory(tuple(layer.remember(encoded) for layer in self.decoder), padding_bias(is_token))

    def initial_state(self, memory: Memory, beams: int) -> tuple[KeysValues, ...]:
        rows = ops.shape(memory.bias)[0] * beams
        return tuple(layer.self_attention.empty_past(rows) for layer in self.decoder)

    def step(self, tokens: Tensor, position: Tensor, state: tuple[KeysValues, ...], memory: Memory) -> Step:
        x = flatten_tokens(self.positions(self.embedding(ops.reshape(tokens, (-1, 1))), start=position))
        next_state, attention = [], []
        for layer, past, remembered in zip(self.decoder, state, memory.layers, strict=True):
            x, past, weights = layer.step(x, ops.shape(tokens), past, remembered, memory.bias)
            next_state.append(past)
            attention.append(weights)
        # The upper half of the layers aligns words better than the last layer alone.
        upper_heads = ops.concatenate(attention[len(attention) // 2 :], 1)
        features = self.decoder_norm(x)
        return Step(self._logits(features), tuple(next_state), ops.mean(upper_heads, axis=1), features, attention)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.embedding_dropout(self.positions(self.embedding(tokens)))

    def _encode(self, source: Tensor, is_token: Tensor) -> Tensor:
        x = self._embed(source)
        for layer in self.encoder:
            x = layer(x, is_token)
        return self.encoder_norm(x)

    def _logits(self, features: Tensor) -> Tensor:
        logits = self.embedding(features, reverse=True)
        return self.output_bias(logits) if self.output_bias else logits
