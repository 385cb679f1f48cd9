"""The recurrent encoder-decoder. The decoder sees one summary vector, or attends as in Bahdanau's or Luong's model.

All embeddings are tied, with a narrow layer before the output, as in Caglayan et al. 2017.
"""

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import RnnConfig
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.embedding import tied_embedding
from nmt_tf.layers.linear import Bias, Tensor
from nmt_tf.layers.recurrent_decoders import BahdanauDecoder, Encoded, LuongDecoder, State, SummaryDecoder
from nmt_tf.layers.recurrent_encoder import RecurrentEncoder
from nmt_tf.models.base import OutputWeights, Step, TranslationModel


@keras.saving.register_keras_serializable(package="nmt_tf")
class Rnn(TranslationModel):
    CONFIG = RnnConfig

    def __init__(self, config: RnnConfig, ids: TokenIds, precision: str = "float32") -> None:
        decoder = {"none": SummaryDecoder, "bahdanau": BahdanauDecoder}.get(config.attention, LuongDecoder)
        self.embedding = tied_embedding(ids.size, config.embedding_width, name="embedding")
        self.embedding_dropout = Dropout(config.dropout, dtype=precision, name="embedding_dropout")
        self.encoder = RecurrentEncoder(config, dtype=precision, name="encoder")
        self.decoder = decoder(config, dtype=precision, name="decoder")
        self.output_bias = Bias(ids.size, dtype="float32", name="output_bias")

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        is_token = ops.not_equal(source, ids.pad)
        encoder_output, summary = self.encoder(self._embed(source), is_token)
        features = self.decoder(self._embed(target), encoder_output, summary, is_token)
        super().__init__(config, ids, [source, target], features, self._logits(features))

    def output_weights(self) -> OutputWeights:
        return OutputWeights(self.embedding.embeddings, self.output_bias.bias)

    def encode(self, source: Tensor) -> Encoded:
        is_token = ops.not_equal(source, self.ids.pad)
        encoder_output, summary = self.encoder(self._embed(source), is_token)
        return self.decoder.project_source(encoder_output, summary, is_token)

    def initial_state(self, encoded: Encoded, beams: int) -> State:
        return self.decoder.initial_state(ops.repeat(encoded.summary, beams, axis=0))

    def step(self, tokens: Tensor, position: Tensor, state: State, encoded: Encoded) -> Step:
        features, state, attention = self.decoder.step(self._embed(ops.reshape(tokens, (-1,))), state, encoded)
        return Step(self._logits(features), state, attention, features)

    def cell_activations(self, tokens: Tensor) -> dict[str, Tensor]:
        return {"encoder": self.encoder(self._embed(tokens), ops.not_equal(tokens, self.ids.pad))[0]}

    def _embed(self, tokens: Tensor) -> Tensor:
        # Embeddings start small, as they also make the logits. The cells need inputs of unit variance.
        return self.embedding_dropout(self.embedding(tokens) * self.embedding.output_dim**0.5)

    def _logits(self, features: Tensor) -> Tensor:
        return self.output_bias(self.embedding(features, reverse=True))
