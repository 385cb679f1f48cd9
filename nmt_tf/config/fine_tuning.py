"""Options of starting from another run, or from a pretrained model."""

import dataclasses
import re
from pathlib import Path

from nmt_tf.config.options import Options, option, paths
from nmt_tf.errors import UserError

HUB_NAME = r"(?a)\w[\w.-]*/\w[\w.-]*"


def is_hub_name(name: str) -> bool:
    """Whether it has the form owner/model, and cannot be meant as a path: runs/typo is a path if runs exists."""
    return bool(re.fullmatch(HUB_NAME, name)) and not Path(name).parent.exists()


@dataclasses.dataclass(frozen=True)
class FineTuningConfig(Options):
    """Fine-tuning"""

    init_from: str = option(
        "", "A run folder, or a pretrained model: a folder, or a name such as google-t5/t5-small.", fixed=True
    )
    trim_vocabulary: bool = option(True, "Drop a pretrained model's tokens for other languages.", fixed=True)
    old_share: float = option(
        0.0, "The share of pairs drawn from that run's data, so that less is forgotten.", minimum=0, maximum=0.95
    )
    original_share: float = option(
        0.0,
        "The share of the old weights to mix into the new at the end, so less is forgotten.",
        minimum=0,
        maximum=0.95,
    )
    old_test: tuple[str, ...] = paths("Test pairs of the old domain, in one file, in place of that run's own.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("old_share", "original_share", "old_test"):
            if getattr(self, name) and not self.init_from:
                raise UserError(f"--{name} has no effect without --init_from", "remove it")
