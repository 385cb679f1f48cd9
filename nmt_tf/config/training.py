"""Options of the training loop."""

import dataclasses
import os

from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError

_MOST_STRIPES = 8  # more would leave each too few rows
TOKENIZERS = ("auto", "13a", "intl", "char", "zh", "ja-mecab", "ko-mecab", "none")
TOKENIZE_HELP = "sacrebleu's tokeniser for BLEU; auto goes by the target language."


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclasses.dataclass(frozen=True)
class TrainingConfig(Options):
    """Training"""

    seed: int = option(1, "Decides the initial weights, the order of the data and dropout.", minimum=0, fixed=True)
    max_steps: int = option(0, "Stop after this many steps; 0 for no limit.", minimum=0)
    max_minutes: float = option(0.0, "Stop after this much training, across restarts; 0 for no limit.", minimum=0)
    patience: int = option(10, "Stop after this many validations without a better score; 0 never does.", minimum=0)
    precision: str = option(
        "auto",
        "auto is mixed precision on a GPU, and for a Transformer or T5 on a CPU with bfloat16. "
        "prefer_bfloat16 uses that type on such a CPU for any model.",
        choices=("auto", "prefer_bfloat16", "float32", "mixed_float16", "mixed_bfloat16"),
    )
    batch_tokens: int = option(2048, "Tokens in a batch on its longer side, with padding, on all devices.", minimum=1)
    accumulate: int = option(1, "Batches whose gradients are summed for one step.", minimum=1)
    optimizer: str = option(
        "adam",
        "muon is Muon for the weight matrices and Adam for the rest; it gains in short runs. SGD has momentum.",
        choices=("adam", "muon", "sgd"),
        fixed=True,
    )
    learning_rate: float = option(0.003, "The peak learning rate.", above=0)
    relative_rate: bool = option(
        False, "Multiply the rate by the size of each weight, as Adafactor does; for pretrained models.", fixed=True
    )
    freeze_embeddings: bool = option(
        False, "In fine-tuning, leave the old tokens' embeddings as they are, which is faster.", fixed=True
    )
    freeze_encoder: bool = option(
        False, "In fine-tuning, leave the encoder and all embeddings as they are, which is faster still.", fixed=True
    )
    warmup_steps: int = option(400, "Steps over which the rate rises to its peak.", minimum=0)
    schedule: str = option(
        "auto",
        "How the rate falls. linear reaches zero at the limit; auto is linear if there is one, else inverse_sqrt.",
        choices=("auto", "linear", "inverse_sqrt", "constant"),
    )
    momentum: float = option(0.9, "Muon's or SGD's momentum, and Adam's first beta.", minimum=0, maximum=0.9999)
    adam_beta2: float = option(0.98, "Adam's second beta.", minimum=0, maximum=0.99999)
    weight_decay: float = option(0.05, "Decoupled weight decay, on all but biases and norms.", minimum=0)
    clip_norm: float = option(1.0, "The gradient is scaled down to this norm; 0 for no clipping.", minimum=0)
    label_smoothing: float = option(0.1, "Probability spread evenly over the vocabulary.", minimum=0, maximum=0.99)
    consistency: float = option(
        0.0, "R-Drop: run each pair twice, and punish by this weight where dropout changes the prediction.", minimum=0
    )
    initial_loss_scale: float = option(32768.0, "Where mixed_float16's loss scale starts.", minimum=1, maximum=1e38)
    validate_every: int = option(0, "Steps between validations; 0 is an epoch, kept within 100 to 2000.", minimum=0)
    select_by: str = option(
        "bleu", "The validation score that picks the weights.", choices=("bleu", "chrf"), fixed=True
    )
    tokenize: str = option("auto", TOKENIZE_HELP, choices=TOKENIZERS, fixed=True)
    average_last: int = option(5, "Average the weights of this many validations at the end.", minimum=1)
    shards: int = option(0, "Parts of a batch computed side by side on a CPU; 0 is one a core, up to 8.", minimum=0)
    profile_steps: int = option(0, "Record this many steps for TensorBoard's profiler, after ten others.", minimum=0)
    xla: bool = option(False, "Compile the gradient with XLA, for a few fixed batch shapes. Meant for GPUs.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.xla and self.shards > 1:
            raise UserError("--shards has no effect with --xla", "remove one")
        if self.schedule == "linear" and not self.has_limit:
            raise UserError("--schedule=linear needs an end", "give --max_steps or --max_minutes")

    @property
    def cpu_stripes(self) -> int:
        """A stripe is the rows of a batch that one core computes. --shards gives their number."""
        return 1 if self.xla else self.shards or min(usable_cores(), _MOST_STRIPES)

    @property
    def has_limit(self) -> bool:
        return bool(self.max_steps or self.max_minutes)
