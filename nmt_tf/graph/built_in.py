"""What a translator's graph holds beside the model. This file needs no TensorFlow."""

import dataclasses
from collections.abc import Mapping, Sequence

from nmt_tf.corpus.memory import load_memory, read_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.calibration import Calibration


@dataclasses.dataclass(frozen=True)
class BuiltIn:
    terms: Mapping[str, str] = dataclasses.field(default_factory=dict)  # of a glossary
    lexicon: Lexicon | None = None  # for a shortlist
    memory: Pairs | None = None  # a translation memory, as raw text
    xla: bool = False  # whether the search is compiled
    litert: bool = False  # whether an export also holds the network in int8
    calibration: Calibration = dataclasses.field(default_factory=Calibration)

    def sizes(self) -> dict[str, int]:
        """For an export's description."""
        shortlist = self.lexicon.size if self.lexicon else 0
        return {"glossary_terms": len(self.terms), "shortlist": shortlist, "memory_pairs": len(self.memory or ())}


def memory_for(run: RunFolder, names: Sequence[str] | None) -> Pairs | None:
    """The pairs of the files `names`; none if that is empty; and the run's own memory if it is None."""
    if names is None:
        return load_memory(run.memory_file)
    data = run.config().data
    if names and data.is_multilingual:
        raise UserError("a multilingual export cannot hold a memory", "give --memory to translate or evaluate instead")
    return read_memory(names, ReadOptions(*data.direction)) if names else None
