"""The Transformer of Vaswani et al. 2017, by default with all embeddings tied (section 3.4).

`norm="pre"` moves each normalisation in front of its sub-layer (Xiong et al. 2020), which needs less warm-up.
`ssru` gives the quick decoder of Kim et al. 2019, which the student presets have.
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
from nmt_tf.layers.transformer_blocks import DecoderLayer, EncoderLayer, LayerPast
from nmt_tf.models.base import OutputWeights, Step, TranslationModel
from nmt_tf.models.prefixes import behind, source_attention

_State = tuple[LayerPast, ...]


class Encoded(NamedTuple):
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
        self.source_embedding = (
            tied_embedding(ids.size, config.width, name="source_embedding") if config.separate_embeddings else None
        )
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
        encoder_output, is_token = self._encode(source, ids)
        x = self._embed(behind(ids.target_prefix, target), self.embedding)
        for layer in self.decoder:
            x = layer(x, encoder_output, is_token)
        features = self.decoder_norm(x[:, len(ids.target_prefix) :] if ids.target_prefix else x)
        super().__init__(config, ids, [source, target], features, self._logits(features))

    def output_weights(self) -> OutputWeights:
        return OutputWeights(self.embedding.embeddings, self.output_bias.bias if self.output_bias else None)

    def token_weights(self) -> list[tuple[str, keras.Variable]]:
        if not self.source_embedding:
            return super().token_weights()
        targets = [("target", weight) for _, weight in super().token_weights()]
        return [("source", self.source_embedding.embeddings), *targets]

    def encode(self, source: Tensor) -> Encoded:
        encoder_output, is_token = self._encode(source, self.ids)
        return Encoded(tuple(layer.project_source(encoder_output) for layer in self.decoder), padding_bias(is_token))

    def initial_state(self, encoded: Encoded, beams: int) -> _State:
        batch = ops.shape(encoded.bias)[0]
        # A search lets an axis grow only if it starts empty, or with a size that is not known while tracing.
        time = 0 * batch if self.ids.target_prefix else 0
        state = tuple(layer.empty_past(batch * beams, time) for layer in self.decoder)
        for position, token in enumerate(self.ids.target_prefix):
            _, state, _ = self._decode(ops.full((batch, beams), token, "int32"), position, state, encoded)
        return state

    def step(self, tokens: Tensor, position: Tensor, state: _State, encoded: Encoded) -> Step:
        position = position + len(self.ids.target_prefix) if self.ids.target_prefix else position
        x, state, layer_attention = self._decode(tokens, position, state, encoded)
        features, (attention, layer_attention) = self.decoder_norm(x), source_attention(layer_attention, self.ids)
        return Step(self._logits(features), state, attention, features, layer_attention)

    def _decode(
        self, tokens: Tensor, position: Tensor, state: _State, encoded: Encoded
    ) -> tuple[Tensor, _State, list[Tensor]]:
        x = flatten_tokens(self.positions(self.embedding(ops.reshape(tokens, (-1, 1))), start=position))
        next_state, attention = [], []
        for layer, past, keys_values in zip(self.decoder, state, encoded.layers, strict=True):
            x, past, weights = layer.step(x, ops.shape(tokens), past, keys_values, encoded.bias)
            next_state.append(past)
            attention.append(weights)
        return x, tuple(next_state), attention

    def _embed(self, tokens: Tensor, embedding: keras.layers.Layer) -> Tensor:
        return self.embedding_dropout(self.positions(embedding(tokens)))

    def _encode(self, source: Tensor, ids: TokenIds) -> tuple[Tensor, Tensor]:
        """The encoded tokens, and which of them are not padding."""
        source = behind(ids.source_prefix, source)
        x, is_token = self._embed(source, self.source_embedding or self.embedding), ops.not_equal(source, ids.pad)
        for layer in self.encoder:
            x = layer(x, is_token)
        return self.encoder_norm(x), is_token

    def _logits(self, features: Tensor) -> Tensor:
        logits = self.embedding(features, reverse=True)
        return self.output_bias(logits) if self.output_bias else logits
