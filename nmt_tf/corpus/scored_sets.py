"""Validation and test sets. They are held in memory, are not cleaned, and keep their protected spans."""

from collections.abc import Sequence

import numpy as np

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.audit import AS_WRITTEN, Audit, CorpusView, PairAudit, misaligned
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Sets
from nmt_tf.corpus.reading import Reading, count_reasons
from nmt_tf.corpus.slips import Slip
from nmt_tf.corpus.sources import Source, sources_of
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Reason

_MOST_MISALIGNED = 0.1
_SLIPS_NAMED = 4


def read_sets(
    config: DataConfig,
    split: str,
    view: CorpusView = AS_WRITTEN,
    kind: type[Audit] = PairAudit,
    checks_slips: bool = False,
) -> Sets:
    sets: Sets = {}
    for source in sources_of(config, split, view, kind):
        reading, direction = source.whole(), source.options.languages
        source.require_text(count_reasons(reading.reasons), kind)
        if checks_slips and (slips := kind.slips(reading.pairs.map(view.words_of))):
            is_misaligned = misaligned(slips, len(reading.pairs)) & (reading.reasons == Reason.NONE)
            refuse_slips(source.name, float(np.mean(is_misaligned)), describe_slips(slips, source, reading))
        sets[direction] = joined([sets.get(direction, Pairs([], [])), reading.having(Reason.NONE)])
    return sets


def describe_slips(slips: Sequence[Slip], source: Source, reading: Reading) -> list[str]:
    descriptions = []
    for slip in slips:
        description = slip.describe(*source.side_names, int(reading.lines[slip.start]))
        file_name, _ = source.files[reading.files[slip.start]]
        descriptions.append(f"in {file_name}, {description}" if source.is_folder else description)
    return descriptions


def refuse_slips(name: str, misaligned_share: float, slips: Sequence[str]) -> None:
    if misaligned_share > _MOST_MISALIGNED:
        raise UserError(
            f"{name}: out of alignment: {'; '.join(slips[:_SLIPS_NAMED])}", "mend it, or give --noclean if it is not"
        )
