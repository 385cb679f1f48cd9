"""Options of starting from another run."""

import dataclasses

from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError


@dataclasses.dataclass(frozen=True)
class FineTuningConfig(Options):
    """Fine-tuning"""

    init_from: str = option("", "A run folder, whose model, vocabulary and weights are taken over.", fixed=True)
    old_share: float = option(
        0.0, "The share of pairs drawn from that run's data, so that less is forgotten.", minimum=0, maximum=0.95
    )
    old_test: str = option("", "Test pairs of the old domain, in one file, in place of that run's own.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("old_share", "old_test"):
            if getattr(self, name) and not self.init_from:
                raise UserError(f"--{name} has no effect without --init_from", "remove it")
