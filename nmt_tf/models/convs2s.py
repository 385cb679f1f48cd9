"""ConvS2S, the convolutional model of Gehring et al. 2017, with all embeddings tied."""

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import ConvS2SConfig
from nmt_tf.layers.convolution_blocks import (
    HALF_VARIANCE,
    ConvDecoderLayer,
    ConvEncoderLayer,
    NormalizedLinear,
    ScaleGradient,
)
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.embedding import AddLearnedPositions, tied_embedding
from nmt_tf.layers.linear import Bias, Tensor, flatten_tokens
from nmt_tf.layers.scored_attention import Source
from nmt_tf.models.base import OutputWeights, Step, TranslationModel

_EMBEDDING_DEVIATION = 0.1  # section 3.5


@keras.saving.register_keras_serializable(package="nmt_tf")
class ConvS2S(TranslationModel):
    CONFIG = ConvS2SConfig

    def __init__(self, config: ConvS2SConfig, ids: TokenIds, precision: str = "float32") -> None:
        narrow, wide, kept = config.embedding_width, config.width, 1 - config.dropout

        def positions(name: str) -> AddLearnedPositions:
            return AddLearnedPositions(config.max_positions, narrow, _EMBEDDING_DEVIATION, dtype=precision, name=name)

        self.embedding = tied_embedding(ids.size, narrow, name="embedding", deviation=_EMBEDDING_DEVIATION)
        self.source_positions, self.target_positions = positions("source_positions"), positions("target_positions")
        self.dropout = Dropout(config.dropout, dtype=precision, name="dropout")
        self.encoder_input = NormalizedLinear(narrow, wide, kept, dtype=precision, name="encoder_input")
        self.encoder = [
            ConvEncoderLayer(config, dtype=precision, name=f"encoder_{n + 1}") for n in range(config.encoder_layers)
        ]
        self.encoder_output = NormalizedLinear(wide, narrow, dtype=precision, name="encoder_output")
        # Each attention sends the encoder a gradient through its keys and another through its values (section 3.4).
        self.encoder_gradient = ScaleGradient(1 / (2 * config.decoder_layers), dtype=precision, name="encoder_gradient")
        self.decoder_input = NormalizedLinear(narrow, wide, kept, dtype=precision, name="decoder_input")
        self.decoder = [
            ConvDecoderLayer(config, dtype=precision, name=f"decoder_{n + 1}") for n in range(config.decoder_layers)
        ]
        self.decoder_output = NormalizedLinear(wide, narrow, dtype=precision, name="decoder_output")
        self.output_bias = Bias(ids.size, dtype="float32", name="output_bias")

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        is_token = ops.not_equal(source, ids.pad)
        keys, values = self._encode(source, is_token)
        embedded = self.dropout(self.target_positions(self.embedding(target)))
        x = self.decoder_input(embedded)
        for layer in self.decoder:
            x = layer(x, embedded, keys, values, is_token)
        features = self.dropout(self.decoder_output(x))
        super().__init__(config, ids, [source, target], features, self._logits(features))

    def output_weights(self) -> OutputWeights:
        return OutputWeights(self.embedding.embeddings, self.output_bias.bias)

    def encode(self, source: Tensor) -> Source:
        is_token = ops.not_equal(source, self.ids.pad)
        return Source.of(*self._encode(source, is_token), is_token)

    def initial_state(self, encoded: Source, beams: int) -> tuple[Tensor, ...]:
        return tuple(layer.empty_past(ops.shape(encoded.keys)[0] * beams) for layer in self.decoder)

    def step(self, tokens: Tensor, position: Tensor, state: tuple[Tensor, ...], encoded: Source) -> Step:
        embedded = self.target_positions(self.embedding(tokens), position=position)
        x, next_state, attention = self.decoder_input(embedded), [], []
        for layer, past in zip(self.decoder, state, strict=True):
            x, past, weights = layer.step(x, embedded, past, encoded)
            next_state.append(past)
            attention.append(ops.expand_dims(weights, 1))
        features = self.decoder_output(flatten_tokens(x))
        return Step(self._logits(features), tuple(next_state), weights, features, attention)

    def _encode(self, source: Tensor, is_token: Tensor) -> tuple[Tensor, Tensor]:
        """The keys, and the values, which also hold the source's embeddings (section 3.3)."""
        embedded = self.dropout(self.source_positions(self.embedding(source)))
        x = self.encoder_input(embedded)
        for layer in self.encoder:
            x = layer(x, is_token)
        keys = self.encoder_gradient(self.encoder_output(x))
        return keys, (keys + embedded) * HALF_VARIANCE

    def _logits(self, features: Tensor) -> Tensor:
        return self.output_bias(self.embedding(features, reverse=True))
