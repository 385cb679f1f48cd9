"""An OpenNMT-tf model definition with nmt_tf's shape, tied embeddings and places of dropout."""

import json
import os

import opennmt


def model() -> opennmt.models.Transformer:
    shape = json.loads(os.environ["BENCHMARK_SHAPE"])
    return opennmt.models.Transformer(
        num_layers=(shape["encoder_layers"], shape["decoder_layers"]),
        num_units=shape["width"],
        num_heads=shape["heads"],
        ffn_inner_dim=shape["ffn_width"],
        dropout=shape["dropout"],
        attention_dropout=0,
        ffn_dropout=0,
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
        output_layer_bias=shape["output_bias"],
    )
