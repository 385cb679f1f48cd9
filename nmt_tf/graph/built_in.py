"""What a translator's graph holds beside the model."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmt_tf.corpus.pairs import Pairs
    from nmt_tf.data.lexicon import Lexicon


@dataclasses.dataclass(frozen=True)
class BuiltIn:
    terms: Mapping[str, str] = dataclasses.field(default_factory=dict)  # of a glossary
    lexicon: "Lexicon | None" = None  # for a shortlist
    memory: "Pairs | None" = None  # a translation memory, as raw text
    xla: bool = False  # whether the search is compiled

    def sizes(self) -> dict[str, int]:
        """For an export's description."""
        shortlist = self.lexicon.size if self.lexicon else 0
        return {"glossary_terms": len(self.terms), "shortlist": shortlist, "memory_pairs": len(self.memory or ())}
