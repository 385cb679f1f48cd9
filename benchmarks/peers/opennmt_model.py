"""An OpenNMT-tf model definition with nmt_tf's shape and tied embeddings."""

import json
import os
from typing import Any

import opennmt
import tensorflow as tf
import tensorflow_addons as tfa

_TIED = opennmt.models.EmbeddingsSharingLevel.ALL


class _Embedder(opennmt.inputters.WordEmbedder):
    """Starts at the scale of nmt_tf's embeddings. From OpenNMT-tf's own, a sixth of that, short runs learn slowly."""

    def add_weight(self, *arguments: Any, **options: Any) -> tf.Variable:
        initializer = tf.keras.initializers.RandomNormal(stddev=self.embedding_size**-0.5)
        return super().add_weight(*arguments, **options | {"initializer": initializer})


@opennmt.optimizers.register_optimizer
class AdamWithScheduledDecay(tfa.optimizers.AdamW):
    """Decays the weights in step with the learning rate, as nmt_tf and Marian do. OpenNMT-tf's decay is constant."""

    def __init__(self, **options: Any) -> None:
        super().__init__(exclude_from_weight_decay=["bias", "gamma", "beta"], **options)

    def _decayed_wd(self, dtype: tf.DType) -> tf.Tensor:
        return super()._decayed_wd(dtype) * self._decayed_lr(dtype)


def _transformer(shape: dict[str, Any]) -> opennmt.models.Transformer:
    return opennmt.models.Transformer(
        source_inputter=_Embedder(shape["width"]),
        target_inputter=_Embedder(shape["width"]),
        num_layers=(shape["encoder_layers"], shape["decoder_layers"]),
        num_units=shape["width"],
        num_heads=shape["heads"],
        ffn_inner_dim=shape["ffn_width"],
        dropout=shape["dropout"],
        attention_dropout=0,
        ffn_dropout=0,
        share_embeddings=_TIED,
        output_layer_bias=shape["output_bias"],
    )


class _Luong(opennmt.models.LuongAttention):
    """OpenNMT-tf's LuongAttention, which has fixed sizes, rebuilt with our sizes."""

    def __init__(self, shape: dict[str, Any]) -> None:
        cells = {"num_units": shape["width"], "dropout": shape["dropout"], "cell_class": tf.keras.layers.LSTMCell}
        opennmt.models.SequenceToSequence.__init__(
            self,
            source_inputter=opennmt.inputters.WordEmbedder(shape["embedding_width"]),
            target_inputter=opennmt.inputters.WordEmbedder(shape["embedding_width"]),
            encoder=opennmt.encoders.RNNEncoder(shape["encoder_layers"], **cells),
            decoder=opennmt.decoders.AttentionalRNNDecoder(
                shape["decoder_layers"],
                bridge_class=opennmt.layers.CopyBridge,
                attention_mechanism_class=tfa.seq2seq.LuongAttention,
                **cells,
            ),
            share_embeddings=_TIED,
        )


def model() -> opennmt.models.SequenceToSequence:
    shape = json.loads(os.environ["BENCHMARK_SHAPE"])
    return _Luong(shape) if shape["model"] == "rnn" else _transformer(shape)
