"""The files of --memory, for a model whose graph cannot hold them: an export, a server, or one of many languages."""

from collections.abc import Sequence
from pathlib import Path

from nmt_tf.config.data import Codes, DataConfig, directions_of
from nmt_tf.corpus.directions import Sorter
from nmt_tf.corpus.documents import Sides, paired_names, partners_by_direction
from nmt_tf.corpus.memory import InContext, finished_pairs, read_memory, with_contexts
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages, ReadOptions
from nmt_tf.translation.memory import Memory, is_for


class MemoryFiles:
    def __init__(self, names: Sequence[str], languages: tuple[Codes, Codes], chosen: Languages = ("", "")) -> None:
        """`languages` are the model's. A file that does not name its own is in those that the user has `chosen`."""
        sources, targets = ((one,) if one else codes for one, codes in zip(chosen, languages, strict=True))
        has_a_choice = len(directions_of(*languages)) > 1
        try:
            self.pairs = _by_direction(names, languages if has_a_choice else (sources, targets))
        except UserError:
            if not (has_a_choice and any(chosen)):
                raise
            self.pairs = _by_direction(names, (sources, targets))
        self._memories = {direction: Memory(with_contexts(own)) for direction, own in self.pairs.items()}

    def memories(self, languages: Languages) -> list[Memory]:
        return [memory for direction, memory in self._memories.items() if is_for(direction, languages)]

    def identity(self) -> dict[Languages, list[InContext]]:
        return {direction: list(memory) for direction, memory in self._memories.items()}


def _by_direction(names: Sequence[str], languages: tuple[Codes, Codes]) -> dict[Languages, Pairs]:
    directions = directions_of(*languages)
    if len(directions) == 1:
        return {directions[0]: read_memory(names, ReadOptions(*directions[0]))}
    config, files = (
        DataConfig(source_lang=languages[0], target_lang=languages[1]),
        dict[Languages, list[Path | Sides]](),
    )
    for name in paired_names(names, directions):
        if isinstance(name, tuple):
            found: dict[Languages, Sequence[Path | Sides]] = {**partners_by_direction(name, config)}
        else:
            found = {**Sorter(directions, ReadOptions()).files_in(name)}
        for direction, own in found.items():
            files.setdefault(direction, []).extend(own)
    return {direction: finished_pairs(own, ReadOptions(*direction)) for direction, own in files.items()}
