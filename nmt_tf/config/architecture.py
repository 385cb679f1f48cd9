"""The choice of an architecture and its preset."""

import dataclasses

from nmt_tf.config.language_models import FfnnLmConfig, RnnLmConfig, TransformerLmConfig
from nmt_tf.config.models import ConvS2SConfig, ModelConfig, PervasiveConfig, RnnConfig, T5Config, TransformerConfig
from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError

MODEL_CONFIGS: dict[str, type[ModelConfig]] = {
    "transformer": TransformerConfig,
    "rnn": RnnConfig,
    "convs2s": ConvS2SConfig,
    "pervasive": PervasiveConfig,
    "t5": T5Config,
    "ffnn_lm": FfnnLmConfig,
    "rnn_lm": RnnLmConfig,
    "transformer_lm": TransformerLmConfig,
}


@dataclasses.dataclass(frozen=True)
class Architecture(Options):
    """Model"""

    model: str = option("transformer", "The architecture.", choices=tuple(MODEL_CONFIGS), fixed=True)
    preset: str = option(
        "tiny",
        "Its size, with training defaults to match: tiny, small, base or big; for a Transformer also student, "
        "student_small or student_base. Flags override it.",
        fixed=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        presets = MODEL_CONFIGS[self.model].PRESETS
        if self.preset not in presets:
            raise UserError(f"--preset={self.preset} must be one of {', '.join(presets)}", "give one of those")
