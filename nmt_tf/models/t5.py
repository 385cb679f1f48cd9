"""T5 (Raffel et al. 2020, section 2.1), and with `gated` its successors T5 1.1, Flan-T5, mT5 and MADLAD-400.

T5 does not scale its attention scores, and our attention does. So an imported model's queries are multiplied by the
root of the head width.
"""

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import T5Config
from nmt_tf.layers.attention import Past, padding_bias, positions_seen
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.embedding import tied_embedding
from nmt_tf.layers.linear import Tensor
from nmt_tf.layers.normalization import RmsNorm
from nmt_tf.layers.t5_blocks import RelativePositions, T5DecoderLayer, T5EncoderLayer
from nmt_tf.models.base import OutputWeights, Step, TranslationModel
from nmt_tf.models.prefixes import behind, source_attention
from nmt_tf.models.transformer import Encoded


@keras.saving.register_keras_serializable(package="nmt_tf")
class T5(TranslationModel):
    CONFIG = T5Config

    def __init__(self, config: T5Config, ids: TokenIds, precision: str = "float32") -> None:
        self.embedding = tied_embedding(ids.size, config.width, "embedding", deviation=1.0)
        self.output_layer = None if config.tied_output else tied_embedding(ids.size, config.width, "output_layer")
        self.output_scale = config.width**-0.5 if config.tied_output else 1.0
        self.embedding_dropout = Dropout(config.dropout, dtype=precision, name="embedding_dropout")
        self.encoder_positions = RelativePositions(config, is_causal=False, name="encoder_positions")
        self.encoder = [
            T5EncoderLayer(config, dtype=precision, name=f"encoder_{n + 1}") for n in range(config.encoder_layers)
        ]
        self.encoder_norm = RmsNorm(config.width, dtype=precision, name="encoder_output")
        self.decoder_positions = RelativePositions(config, is_causal=True, name="decoder_positions")
        self.decoder = [
            T5DecoderLayer(config, dtype=precision, name=f"decoder_{n + 1}") for n in range(config.decoder_layers)
        ]
        self.decoder_norm = RmsNorm(config.width, dtype=precision, name="decoder_output")

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        encoder_output, is_token = self._encode(source, ids)
        x, positions = self.embedding_dropout(self.embedding(target)), self.decoder_positions(target != ids.pad)
        for layer in self.decoder:
            x = layer(x, positions, encoder_output, is_token)
        features = self.decoder_norm(x) * self.output_scale
        super().__init__(config, ids, [source, target], features, self._logits(features))

    def output_weights(self) -> OutputWeights:
        return OutputWeights((self.output_layer or self.embedding).embeddings, None)

    def token_weights(self) -> list[tuple[str, keras.Variable]]:
        return [("both", layer.embeddings) for layer in (self.embedding, self.output_layer) if layer]

    def encode(self, source: Tensor) -> Encoded:
        encoder_output, is_token = self._encode(source, self.ids)
        return Encoded(tuple(layer.project_source(encoder_output) for layer in self.decoder), padding_bias(is_token))

    def initial_state(self, encoded: Encoded, beams: int) -> tuple[Past, ...]:
        rows = ops.shape(encoded.bias)[0] * beams
        return tuple(layer.self_attention.empty_past(rows) for layer in self.decoder)

    def step(self, tokens: Tensor, position: Tensor, state: tuple[Past, ...], encoded: Encoded) -> Step:
        x, positions = (
            self.embedding(ops.reshape(tokens, (-1,))),
            self.decoder_positions.at(position, positions_seen(state[0])),
        )
        next_state, layer_attention = [], []
        for layer, past, keys_values in zip(self.decoder, state, encoded.layers, strict=True):
            x, past, weights = layer.step(x, ops.shape(tokens), positions, past, keys_values, encoded.bias)
            next_state.append(past)
            layer_attention.append(weights)
        features = self.decoder_norm(x) * self.output_scale
        attention, layer_attention = source_attention(layer_attention, self.ids)
        # The upper layers look at the next content word even while a preposition before it is written. The lower ones
        # look at the source of the token that they read (Chen et al. 2020), which places tags better.
        origin = ops.mean(ops.concatenate(layer_attention[: max(1, len(self.decoder) // 2)], 1), axis=1)
        return Step(self._logits(features), tuple(next_state), attention, features, layer_attention, origin=origin)

    def _encode(self, source: Tensor, ids: TokenIds) -> tuple[Tensor, Tensor]:
        """The encoded tokens, and which of them are not padding."""
        source = behind(ids.source_prefix, source)
        is_token = ops.not_equal(source, ids.pad)
        x, positions = self.embedding_dropout(self.embedding(source)), self.encoder_positions(is_token)
        for layer in self.encoder:
            x = layer(x, positions)
        return self.encoder_norm(x), is_token

    def _logits(self, features: Tensor) -> Tensor:
        return (self.output_layer or self.embedding)(features, reverse=True)
