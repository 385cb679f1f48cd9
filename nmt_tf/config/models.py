"""The architectures' options and presets."""

import dataclasses
from typing import Any, ClassVar

from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError


@dataclasses.dataclass(frozen=True)
class ModelConfig(Options):
    # A preset gives defaults to any option, so that a shape comes with a learning rate that suits it.
    PRESETS: ClassVar[dict[str, dict[str, Any]]]


def _transformer(layers: int, width: int, heads: int, ffn_width: int, **others: Any) -> dict[str, Any]:
    return dict(encoder_layers=layers, decoder_layers=layers, width=width, heads=heads, ffn_width=ffn_width, **others)


@dataclasses.dataclass(frozen=True)
class TransformerConfig(ModelConfig):
    """Transformer (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {},  # the shape of Wu et al. 2021
        "small": _transformer(6, 256, 4, 1024, learning_rate=0.0015, warmup_steps=1000, batch_tokens=4096),
        # The shapes and dropout of Vaswani et al. 2017, table 3.
        "base": _transformer(6, 512, 8, 2048, dropout=0.1, learning_rate=7e-4, warmup_steps=4000, batch_tokens=8192),
        "big": _transformer(6, 1024, 16, 4096, dropout=0.3, learning_rate=5e-4, warmup_steps=4000, batch_tokens=8192),
    }

    encoder_layers: int = option(4, "Encoder layers.", minimum=1)
    decoder_layers: int = option(4, "Decoder layers.", minimum=1)
    width: int = option(128, "Width of the embeddings and of every layer.", minimum=2)
    heads: int = option(4, "Attention heads.", minimum=1)
    ffn_width: int = option(256, "Inner width of the feed-forward layers.", minimum=1)
    dropout: float = option(0.15, "Dropout on embeddings and residual branches.", minimum=0, maximum=0.99)
    activation: str = option("relu", "Activation of the feed-forward layers.", choices=("relu", "gelu", "swish"))
    norm: str = option("pre", "Normalise before each sub-layer, or after its residual sum.", choices=("pre", "post"))
    position_layout: str = option(
        "interleaved", "Sines and cosines alternate, or each fill half the width.", choices=("interleaved", "halves")
    )
    output_bias: bool = option(False, "Add a learned bias to the logits.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise UserError(f"--width={self.width} must be a multiple of --heads={self.heads}")


MODEL_CONFIGS: dict[str, type[ModelConfig]] = {"transformer": TransformerConfig}


@dataclasses.dataclass(frozen=True)
class Architecture(Options):
    """Model"""

    model: str = option("transformer", "The architecture.", choices=tuple(MODEL_CONFIGS), fixed=True)
    preset: str = option(
        "tiny", "Its size, with training defaults to match: tiny, small, base or big. Flags override it.", fixed=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        presets = MODEL_CONFIGS[self.model].PRESETS
        if self.preset not in presets:
            raise UserError(f"--preset={self.preset} must be one of {', '.join(presets)}")
