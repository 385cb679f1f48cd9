"""The translation architectures' options and presets."""

import dataclasses
from typing import Any, ClassVar

from nmt_tf.config.options import Options, option
from nmt_tf.config.tasks import TRANSLATION, Task
from nmt_tf.errors import UserError


@dataclasses.dataclass(frozen=True)
class ModelConfig(Options):
    # A preset gives defaults to any option, so that a shape comes with a learning rate that suits it.
    PRESETS: ClassVar[dict[str, dict[str, Any]]]
    SHORT_RUN_SHAPE: ClassVar[dict[str, int]] = {}  # makes the tiny preset's steps cheaper, for a run with little time
    COMPILES: ClassVar[bool] = True  # whether XLA can train it
    FITS_FLOAT16: ClassVar[bool] = True
    GAINS_FROM_BFLOAT16_ON_CPU: ClassVar[bool] = False  # true only where that has been measured
    GAINS_FROM_MUON: ClassVar[bool] = False  # in a short run; likewise
    SPARE_LAYERS: ClassVar[int] = 0  # at the end of its decoder; a student does better with the layer below them
    TASK: ClassVar[Task] = TRANSLATION
    ATTENDS_TO_ITS_TEXT: ClassVar[bool] = False  # whether a language model has attention to show
    IS_RECURRENT: ClassVar[bool] = False

    @property
    def attends(self) -> bool:
        """Whether a step says where in the source it looked."""
        return True


def _transformer(layers: int, width: int, heads: int, ffn_width: int, **others: float | str) -> dict[str, Any]:
    return dict(encoder_layers=layers, decoder_layers=layers, width=width, heads=heads, ffn_width=ffn_width, **others)


def _stacks(encoder: int, decoder: int, width: int, embedding_width: int, **others: float | str) -> dict[str, Any]:
    return dict(encoder_layers=encoder, decoder_layers=decoder, width=width, embedding_width=embedding_width, **others)


_SMALL_TRAINING = {"learning_rate": 0.0015, "warmup_steps": 1000, "batch_tokens": 4096}
_BASE_TRAINING = {"learning_rate": 7e-4, "warmup_steps": 4000, "batch_tokens": 8192}
_BIG_TRAINING = _BASE_TRAINING | {"learning_rate": 5e-4}
_STUDENT = {"decoder_layers": 2, "ssru": True}


@dataclasses.dataclass(frozen=True)
class TransformerConfig(ModelConfig):
    """--model=transformer (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {},  # the shape of Wu et al. 2021
        "small": _transformer(6, 256, 4, 1024, **_SMALL_TRAINING),
        # The shapes and dropout of Vaswani et al. 2017, table 3.
        "base": _transformer(6, 512, 8, 2048, dropout=0.1, **_BASE_TRAINING),
        "big": _transformer(6, 1024, 16, 4096, dropout=0.3, **_BIG_TRAINING),
        # For distillation. The larger two are the shapes of Bergamot's tiny and base (Bogoychev et al. 2020).
        "student": {"decoder_layers": 1, "ssru": True, "dropout": 0.05, "optimizer": "muon", "warmup_steps": 100},
        "student_small": _transformer(6, 256, 8, 1536, **_SMALL_TRAINING, dropout=0.0) | _STUDENT,
        "student_base": _transformer(6, 512, 8, 2048, **_BASE_TRAINING, dropout=0.0) | _STUDENT,
    }
    SHORT_RUN_SHAPE: ClassVar[dict[str, int]] = {"decoder_layers": 2}
    GAINS_FROM_MUON: ClassVar[bool] = True
    GAINS_FROM_BFLOAT16_ON_CPU: ClassVar[bool] = True

    encoder_layers: int = option(4, "Encoder layers.", minimum=1)
    decoder_layers: int = option(4, "Decoder layers.", minimum=1)
    width: int = option(128, "Width of the embeddings and of every layer.", minimum=2)
    heads: int = option(4, "Attention heads.", minimum=1)
    ffn_width: int = option(256, "Inner width of the feed-forward layers.", minimum=1)
    dropout: float = option(0.15, "Dropout on embeddings and residual branches.", minimum=0, maximum=0.99)
    activation: str = option("relu", "Activation of the feed-forward layers.", choices=("relu", "gelu", "swish"))
    norm: str = option("pre", "Normalise before each sub-layer, or after its residual sum.", choices=("pre", "post"))
    position_layout: str = option(
        "interleaved",
        "Sines and cosines alternate, or each fill half the width; fairseq also has that toolkit's wavelengths.",
        choices=("interleaved", "halves", "fairseq"),
    )
    separate_embeddings: bool = option(False, "The encoder has an embedding table of its own.")
    output_bias: bool = option(False, "Add a learned bias to the logits.")
    ssru: bool = option(False, "The decoder has a simple recurrent unit in place of self-attention, which is faster.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise UserError(f"--width={self.width} must be a multiple of --heads={self.heads}", "change one of them")


@dataclasses.dataclass(frozen=True)
class T5Config(ModelConfig):
    """--model=t5 (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {},
        # The shapes of Small, Base and Large in Raffel et al. 2020, section 3.7.
        "small": _transformer(6, 512, 8, 2048, head_width=64, dropout=0.1, **_BASE_TRAINING),
        "base": _transformer(12, 768, 12, 3072, head_width=64, dropout=0.1, **_BASE_TRAINING),
        "big": _transformer(24, 1024, 16, 4096, head_width=64, dropout=0.1, **_BIG_TRAINING),
    }
    GAINS_FROM_BFLOAT16_ON_CPU: ClassVar[bool] = True
    FITS_FLOAT16: ClassVar[bool] = False  # the published models' activations pass its largest number
    SPARE_LAYERS: ClassVar[int] = 1

    encoder_layers: int = option(4, "Encoder layers.", minimum=1)
    decoder_layers: int = option(4, "Decoder layers.", minimum=1)
    width: int = option(128, "Width of the embeddings and of every layer.", minimum=2)
    heads: int = option(4, "Attention heads.", minimum=1)
    head_width: int = option(32, "Width of each head.", minimum=1)
    ffn_width: int = option(256, "Inner width of the feed-forward layers.", minimum=1)
    dropout: float = option(0.15, "Dropout on embeddings and residual branches.", minimum=0, maximum=0.99)
    gated: bool = option(False, "The feed-forward layers have a GELU gate in place of a ReLU, as from T5 1.1 on.")
    tied_output: bool = option(True, "The embedding table is also the output layer.")
    position_buckets: int = option(32, "Groups of distances that attention tells apart.", minimum=4)
    max_distance: int = option(128, "Longer distances all fall into one group.", minimum=4, maximum=10**5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 2 * self.max_distance <= self.position_buckets:
            raise UserError(f"--max_distance={self.max_distance} must be over half of --position_buckets", "raise it")


@dataclasses.dataclass(frozen=True)
class RnnConfig(ModelConfig):
    """--model=rnn (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {},
        "small": _stacks(2, 2, 512, 256, **_SMALL_TRAINING),
        "base": _stacks(4, 4, 512, 512, cell="lstm", **_BASE_TRAINING),
        "big": _stacks(4, 4, 1024, 1024, cell="lstm", **_BIG_TRAINING),  # about the size of Luong et al. 2015
    }
    GAINS_FROM_MUON: ClassVar[bool] = True
    COMPILES: ClassVar[bool] = False  # cuDNN's recurrent ops lie outside XLA
    IS_RECURRENT: ClassVar[bool] = True

    cell: str = option("gru", "The recurrent cell.", choices=("elman", "gru", "lstm"))
    encoder_layers: int = option(1, "Encoder layers.", minimum=1)
    decoder_layers: int = option(1, "Decoder layers.", minimum=1)
    width: int = option(256, "Width of each layer; a bidirectional one gives half to each direction.", minimum=2)
    embedding_width: int = option(128, "Width of the embeddings.", minimum=1)
    bidirectional: bool = option(True, "The encoder reads in both directions.")
    residual: bool = option(True, "Each layer above the first adds its input to its output.")
    attention: str = option(
        "general",
        "Bahdanau's attention, one of Luong's three scores, or none: only the summary.",
        choices=("none", "bahdanau", "dot", "general", "concat"),
    )
    summary: str = option(
        "mean", "The one vector of the source that gives the decoder's first state.", choices=("last", "mean", "max")
    )
    input_feeding: bool = option(
        True, "Each step also reads Luong's previous attentional vector or, without attention, the summary."
    )
    dropout: float = option(
        0.2, "Dropout on embeddings, between layers and before the output.", minimum=0, maximum=0.99
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bidirectional and self.width % 2:
            raise UserError(f"--width={self.width} must be even for a bidirectional encoder", "add 1 to it")
        if not self.residual and self.encoder_layers == self.decoder_layers == 1:
            raise UserError("--residual cannot be off with one layer on each side, which has none to lose", "remove it")
        if self.attention == "bahdanau" and not self.input_feeding:
            raise UserError("--input_feeding cannot be off: --attention=bahdanau always reads its context", "remove it")

    @property
    def attends(self) -> bool:
        return self.attention != "none"


@dataclasses.dataclass(frozen=True)
class ConvS2SConfig(ModelConfig):
    """--model=convs2s (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {},
        "small": _stacks(4, 3, 256, 256, **_SMALL_TRAINING),
        "base": _stacks(8, 8, 512, 512, dropout=0.1, **_BASE_TRAINING),
        "big": _stacks(15, 15, 768, 768, **_BIG_TRAINING),  # as deep as Gehring et al. 2017 for English-German
    }
    GAINS_FROM_MUON: ClassVar[bool] = True

    encoder_layers: int = option(4, "Encoder layers.", minimum=1)
    decoder_layers: int = option(3, "Decoder layers, each with its own attention.", minimum=1)
    width: int = option(160, "Channels of the convolutions.", minimum=1)
    embedding_width: int = option(128, "Width of the embeddings and of attention.", minimum=1)
    kernel_size: int = option(3, "Tokens that a convolution sees.", minimum=2, maximum=63)
    max_positions: int = option(256, "Positions that are learned; later ones share the last.", minimum=1, maximum=10**5)
    dropout: float = option(0.2, "Dropout on embeddings, convolutions' inputs and the output.", minimum=0, maximum=0.99)


@dataclasses.dataclass(frozen=True)
class PervasiveConfig(ModelConfig):
    """--model=pervasive (defaults are the tiny preset's)"""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {"batch_tokens": 1024},
        "small": {"layers": 12, "growth": 32, "learning_rate": 0.0015, "warmup_steps": 1000},
        # The shape of Elbayad et al. 2018, and a deeper one. A token costs a whole row of cells, so batches are small.
        "base": {"layers": 24, "growth": 32, "kernel_size": 5, "dropout": 0.2, **_BASE_TRAINING, "batch_tokens": 2048},
        "big": {"layers": 32, "growth": 48, "kernel_size": 5, "dropout": 0.2, **_BIG_TRAINING, "batch_tokens": 2048},
    }

    layers: int = option(6, "DenseNet layers.", minimum=1)
    growth: int = option(24, "Channels that each layer adds.", minimum=2)
    embedding_width: int = option(128, "Width of the embeddings.", minimum=2)
    kernel_size: int = option(3, "Source tokens that a convolution sees; odd.", minimum=3, maximum=63)
    dropout: float = option(0.1, "Dropout on embeddings and on each layer's new channels.", minimum=0, maximum=0.99)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kernel_size % 2 == 0:
            raise UserError(f"--kernel_size={self.kernel_size} must be odd for --model=pervasive", "add 1 to it")
