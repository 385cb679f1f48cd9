"""One file for each architecture. Importing this package lets Keras load them."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import keras

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import ModelConfig
from nmt_tf.errors import UserError
from nmt_tf.models.base import TranslationModel
from nmt_tf.models.convs2s import ConvS2S
from nmt_tf.models.ffnn_lm import FfnnLm
from nmt_tf.models.pervasive import Pervasive
from nmt_tf.models.rnn import Rnn
from nmt_tf.models.rnn_lm import RnnLm
from nmt_tf.models.t5 import T5
from nmt_tf.models.transformer import Transformer
from nmt_tf.models.transformer_lm import TransformerLm

_MODELS: dict[type[ModelConfig], Callable[..., TranslationModel]] = {
    model.CONFIG: model for model in (Transformer, Rnn, ConvS2S, Pervasive, T5, FfnnLm, RnnLm, TransformerLm)
}


def build_model(config: ModelConfig, ids: TokenIds, precision: str = "float32") -> TranslationModel:
    return _MODELS[type(config)](config, ids, precision)


def load_model(path: Path) -> TranslationModel:
    """A saved model, in float32 whatever it was trained in."""
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is damaged", "restore it from a copy")
    return keras.saving.load_model(path, compile=False)
