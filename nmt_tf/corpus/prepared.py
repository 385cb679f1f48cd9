"""An audited corpus on disk: the shards of its training pairs, its validation and test sets, and its report."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nmt_tf.config.data import Codes
from nmt_tf.config.lists import as_flag, split_at_commas
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.report import Findings
from nmt_tf.corpus.shards import Shards
from nmt_tf.errors import UserError
from nmt_tf.files import check_format, read_json, write_json
from nmt_tf.formats.entries import Languages, Reason
from nmt_tf.formats.languages import with_prefix

FORMAT_VERSION = 1
MANIFEST, SHARDS_DIR = "corpus.json", "shards"
_LEAST_SHARE = 0.25  # of an equal share of a sample, for a corpus that is small beside the others

Sets = dict[Languages, Pairs]  # a validation or test set for each direction


@dataclasses.dataclass(frozen=True)
class DirectedPairs(Pairs):
    """A multilingual run's validation or test set. Its sources have the prefixes that the model needs."""

    directions: dict[Languages, slice]


class Part(NamedTuple):
    """One of the corpora that the options name, in one direction."""

    corpus: int
    direction: Languages
    findings: Findings
    shards: Shards  # of its kept pairs, shuffled


@dataclasses.dataclass(frozen=True)
class Corpus:
    folder: Path
    source_lang: Codes
    target_lang: Codes
    parts: Sequence[Part]
    valid_sets: Sets
    test_sets: Sets
    fingerprint: str  # a checksum of what a resumed run depends on: the training files as read, and the validation set
    files_checksum: str  # of their bytes, which stays the same when a release corrects how they are read
    weights: tuple[float, ...]  # of --corpus_weights
    owner: object = None  # what keeps a temporary `folder` from being deleted

    @property
    def findings(self) -> list[Findings]:
        return [part.findings for part in self.parts]

    @property
    def unit(self) -> str:
        return self.parts[0].findings.unit

    @property
    def size(self) -> int:
        return sum(part.shards.size for part in self.parts)

    @property
    def is_multilingual(self) -> bool:
        return len(self.source_lang) > 1 or len(self.target_lang) > 1

    @property
    def has_held_out(self) -> bool:
        """Whether the validation set was taken out of the training files."""
        return any(Reason.HELD_OUT in findings.counts for findings in self.findings)

    @property
    def valid(self) -> Pairs:
        return as_one_set(self.valid_sets, self.source_lang, self.target_lang)

    @property
    def test(self) -> Pairs | None:
        return as_one_set(self.test_sets, self.source_lang, self.target_lang) or None

    @property
    def train(self) -> Pairs:
        """All of it in memory, in the order of its files. Training itself never asks for this."""
        pairs = joined(part.shards.pairs(part.shards.size) for part in self.parts)
        order = np.argsort(np.concatenate([part.shards.entries(part.shards.size)["number"] for part in self.parts]))
        return Pairs([pairs.sources[n] for n in order], [pairs.targets[n] for n in order])

    def sample(self, most: int) -> list[Pairs]:
        """Of each part, its first pairs, which are random ones. A corpus of up to `most` pairs is given whole."""
        least = 1 + int(_LEAST_SHARE * most / len(self.parts))
        return [
            shards.pairs(min(shards.size, max(least, shards.size * most // self.size))) for *_, shards in self.parts
        ]

    def save(self) -> None:
        parts = [
            part._asdict() | {"findings": part.findings.as_json(), "shards": shards_as_json(part.shards)}
            for part in self.parts
        ]
        sets = {
            name: [{"direction": direction, **vars(pairs)} for direction, pairs in getattr(self, name).items()]
            for name in ("valid_sets", "test_sets")
        }
        plain = {
            "languages": [as_flag(self.source_lang), as_flag(self.target_lang)],
            "fingerprint": self.fingerprint,
            "files_checksum": self.files_checksum,
            "weights": as_flag(self.weights),
        }
        write_json(self.folder / MANIFEST, {"format_version": FORMAT_VERSION, **plain, "parts": parts, **sets})

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{folder} has no {MANIFEST}", "give an --output_dir of nmt_tf.prepare, or prepare again")
        content = read_json(folder / MANIFEST)
        check_format(folder / MANIFEST, content, FORMAT_VERSION)
        parts = [
            Part(
                part["corpus"],
                tuple(part["direction"]),
                Findings.from_json(part["findings"]),
                Shards(folder / SHARDS_DIR, **part["shards"]),
            )
            for part in content["parts"]
        ]
        if not all(part.shards.is_whole() for part in parts):
            raise UserError(f"files in {folder / SHARDS_DIR} are missing or have changed", "prepare the corpus again")
        valid, test = (
            {tuple(each["direction"]): Pairs(each["sources"], each["targets"]) for each in content[name]}
            for name in ("valid_sets", "test_sets")
        )
        sources, targets = map(split_at_commas, content["languages"])
        weights = tuple(map(float, split_at_commas(content["weights"])))
        return cls(
            folder, sources, targets, parts, valid, test, content["fingerprint"], content["files_checksum"], weights
        )


def shards_as_json(shards: Shards) -> dict[str, Any]:
    return {name: value for name, value in vars(shards).items() if name != "folder"}


def as_one_set(sets: Sets, source_lang: Codes, target_lang: Codes) -> Pairs:
    if len(source_lang) < 2 and len(target_lang) < 2:
        return joined(sets.values())
    whole = DirectedPairs([], [], {})
    for direction, pairs in sets.items():
        whole.directions[direction] = slice(len(whole), len(whole) + len(pairs))
        prefix = direction[1] if len(target_lang) > 1 else ""
        whole.sources.extend(with_prefix(text, prefix) for text in pairs.sources)
        whole.targets.extend(pairs.targets)
    return whole
