"""Options of distillation."""

import dataclasses

from nmt_tf.config.data import DataConfig
from nmt_tf.config.fine_tuning import FineTuningConfig
from nmt_tf.config.options import Options, option, paths
from nmt_tf.config.outputs import GLOSSARY_HELP, LITERT_HELP, SHORTLIST_HELP

# The options of training that a student cannot take, as its text and its first weights come from the teacher.
NOT_FOR_A_STUDENT = {
    "corpus",
    "corpus_weights",
    "prepared",
    "language_temperature",
    *DataConfig.file_options("train"),
    *FineTuningConfig.rules(),
}


@dataclasses.dataclass(frozen=True)
class DistillationOptions(Options):
    """Distillation"""

    teacher: tuple[str, ...] = paths("A run folder: trained, fine-tuned or converted. Several make an ensemble.")
    text: tuple[str, ...] = paths(
        "Source text for the teacher: lines, or pairs, whose targets are ignored. By default its training text, or "
        "Tatoeba for a pretrained teacher."
    )
    teacher_beam_size: int = option(
        0,
        "The teacher's beam for the text. 0 is its own. A pretrained teacher's is 1 by default.",
        minimum=0,
        maximum=256,
    )
    splices: int = option(
        5, "For each line of a short text, the teacher also translates this many that are spliced from two.", minimum=0
    )
    shortlist: int = option(50, SHORTLIST_HELP, minimum=0, maximum=1000)
    litert: bool = option(True, LITERT_HELP)
    glossary: tuple[str, ...] = paths(GLOSSARY_HELP)
