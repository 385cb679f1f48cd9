"""The language models' options and presets."""

import dataclasses
from typing import Any, ClassVar

from nmt_tf.config.models import ModelConfig, TransformerConfig
from nmt_tf.config.options import option
from nmt_tf.config.tasks import LANGUAGE_MODELLING, Task

_RATES = {
    "tiny": (0.008, 200, 2048),
    "small": (0.0015, 1000, 4096),
    "base": (7e-4, 4000, 8192),
    "big": (5e-4, 4000, 8192),
}


def _presets(*names: str, **shapes: tuple[int, ...]) -> dict[str, dict[str, Any]]:
    """Smoothed labels would raise the perplexity."""
    return {
        preset: {
            **dict(zip(("learning_rate", "warmup_steps", "batch_tokens"), rates, strict=True)),
            **dict(zip(names, shapes.get(preset, ()), strict=False)),
            "label_smoothing": 0.0,
        }
        for preset, rates in _RATES.items()
    }


@dataclasses.dataclass(frozen=True)
class LanguageModelConfig(ModelConfig):
    TASK: ClassVar[Task] = LANGUAGE_MODELLING

    classes: int = option(0, "Factor the softmax into this many classes of tokens; 0 does not.", minimum=0)

    @property
    def attends(self) -> bool:
        return False


@dataclasses.dataclass(frozen=True)
class FfnnLmConfig(LanguageModelConfig):
    """--model=ffnn_lm (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = _presets(
        "width", "embedding_width", small=(1024, 256), base=(2048, 512), big=(4096, 1024)
    )

    context: int = option(4, "Earlier tokens that it sees: the n of its n-grams, less 1.", minimum=1, maximum=64)
    width: int = option(512, "Width of the hidden layer.", minimum=1)
    embedding_width: int = option(128, "Width of the embeddings.", minimum=1)
    dropout: float = option(0.1, "Dropout on embeddings and on the hidden layer.", minimum=0, maximum=0.99)


@dataclasses.dataclass(frozen=True)
class RnnLmConfig(LanguageModelConfig):
    """--model=rnn_lm (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = _presets(
        "layers", "width", "embedding_width", small=(2, 512, 256), base=(2, 1024, 512), big=(4, 2048, 1024)
    )
    COMPILES: ClassVar[bool] = False
    IS_RECURRENT: ClassVar[bool] = True

    cell: str = option("lstm", "The recurrent cell.", choices=("elman", "gru", "lstm"))
    layers: int = option(1, "Layers; each above the first adds its input to its output.", minimum=1)
    width: int = option(256, "Width of each layer.", minimum=1)
    embedding_width: int = option(256, "Width of the embeddings.", minimum=1)
    dropout: float = option(0.1, "Dropout on embeddings and after each layer.", minimum=0, maximum=0.99)


@dataclasses.dataclass(frozen=True)
class TransformerLmConfig(LanguageModelConfig):
    """--model=transformer_lm (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = _presets(
        "layers",
        "width",
        "heads",
        "ffn_width",
        small=(6, 256, 4, 1024),
        base=(6, 512, 8, 2048),
        big=(12, 1024, 16, 4096),
    )
    ATTENDS_TO_ITS_TEXT: ClassVar[bool] = True

    layers: int = option(4, "Layers.", minimum=1)
    width: int = option(128, "Width of the embeddings and of every layer.", minimum=2)
    heads: int = option(4, "Attention heads.", minimum=1)
    ffn_width: int = option(256, "Inner width of the feed-forward layers.", minimum=1)
    dropout: float = option(0.1, "Dropout on embeddings and residual branches.", minimum=0, maximum=0.99)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.block()

    def block(self) -> TransformerConfig:
        return TransformerConfig.pick(vars(self))
