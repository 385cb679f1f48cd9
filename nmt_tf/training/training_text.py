"""From a run's raw corpus to what its model learns from."""

import collections
import functools
import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt_tf.config.run import RunConfig
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.report import DROPPED_FILE, REPORT_FILE, report, require_pairs
from nmt_tf.corpus.store import Store
from nmt_tf.data import sample
from nmt_tf.data.mixture import Mixture, Text, shares_of
from nmt_tf.files import atomic
from nmt_tf.pretrained.adapting import adapted_vocabulary
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.pairs import SeenPairs, seen_pairs
from nmt_tf.text.policy import TextPolicy
from nmt_tf.text.reader import Reader
from nmt_tf.training import raw_corpus
from nmt_tf.training.stages import stage
from nmt_tf.vocabulary.subwords import Vocabulary, learn_vocabulary

_AT_ONCE, _MOST_THREADS = 10_000, 8  # pairs that a thread reads


class TrainingText(NamedTuple):
    vocabulary: Vocabulary
    mixture: Mixture
    corpora: list[Corpus]  # the run's own, and any that is mixed in from the run that it is fine-tuned from
    sample: sample.Sample

    @property
    def report(self) -> str:
        return report(self.sample.findings, self.corpora[0].is_multilingual)

    def write_report(self, run: RunFolder) -> None:
        """A prepared corpus has its own list of dropped pairs. The others' is copied once, as it may be large."""
        folders = [each.folder for each in self.corpora if each.folder.parent == run.shards().folder]
        lists, own = [folder / DROPPED_FILE for folder in (*folders, self.sample.folder)], run.path / DROPPED_FILE
        if not own.is_file() or any(path.stat().st_mtime_ns >= own.stat().st_mtime_ns for path in lists):
            with atomic(own) as scratch, scratch.open("wb") as whole:
                for path in lists:
                    with path.open("rb") as part:
                        shutil.copyfileobj(part, whole)
        with atomic(run.path / REPORT_FILE) as scratch:
            scratch.write_text(self.report + "\n", encoding="utf-8")


def training_text(
    config: RunConfig, policy: TextPolicy, vocabulary: Vocabulary | None, new: Corpus, old: Corpus | None, store: Store
) -> TrainingText:
    """`vocabulary` is learned if there is none yet, or adapted if it is an imported one and the policy has slots."""
    data, protect, corpora = config.data, config.search.protect, [new, old] if old else [new]
    parts, targets = [part for corpus in corpora for part in corpus.parts], data.target_lang

    @functools.cache
    def seen() -> list[SeenPairs]:
        reader = Reader(policy, protect, vocabulary.source if vocabulary else None)
        with stage(f"The audit kept {new.size:,} {new.unit}. Preparing them for the model"):
            return [_seen(reader, pairs) for corpus in corpora for pairs in raw_corpus.sample_of(corpus, config)]

    def knowing_languages(own: Vocabulary) -> Vocabulary:
        texts = collections.defaultdict[str, list[str]](list)
        for part, each in zip(parts, seen(), strict=True):
            texts[part.direction[1]] += each.pairs.targets
        return own.knowing_languages(texts)

    if vocabulary is None:
        own = joined(each.pairs for each in seen()[: len(new.parts)])
        with stage("Learning the vocabulary"):
            vocabulary = learn_vocabulary(own, data.vocab_size, data.vocab_type, policy.reserved_pieces)
        vocabulary = knowing_languages(vocabulary.with_prefixes(targets)) if len(targets) > 1 else vocabulary
    elif vocabulary.source.pieces and policy.has_slots:
        trims = config.fine_tuning.trim_vocabulary
        vocabulary = adapted_vocabulary(
            vocabulary, joined(each.pairs for each in seen()), trims, policy.reserved_pieces
        )
    elif vocabulary.foreign_tokens and config.fine_tuning.init_from:
        vocabulary = knowing_languages(vocabulary)
    final = vocabulary

    def write(folder: Path) -> None:
        pairs = seen()
        with stage("Making up pairs that teach slots and terms" if policy.has_slots else "Writing the shards"):
            sample.write_sample(folder, parts, pairs, final, policy, data.max_length, config.training.seed)

    texts = [(corpus.folder.name, corpus.fingerprint, corpus.findings) for corpus in corpora]
    settings = protect, data.max_length, config.training.seed, bool(config.memory.memory), raw_corpus.SAMPLE
    key = hashlib.sha256(repr((texts, final.source, final.target, policy.name, policy.as_json(), settings)).encode())
    sampled, owner = store.fetch("sample", key.hexdigest(), sample.Sample.load, write)
    seen.cache_clear()
    require_pairs(sampled.findings[: len(new.parts)], bool(new.weights) or data.is_multilingual, data.max_length)
    mixture = Mixture(
        [
            Text(part.findings.name, part.shards, shards, chances, part.direction[1] if len(targets) > 1 else "")
            for part, shards, chances in zip(parts, sampled.shards, sampled.chances, strict=True)
        ],
        shares_of(new, old, config.fine_tuning.old_share, data.language_temperature),
        policy,
        protect,
        (owner, corpora),
    )
    return TrainingText(final, mixture, corpora, sampled)


def _seen(reader: Reader, pairs: Pairs) -> SeenPairs:
    """`seen_pairs` on several cores, as TensorFlow's string ops use only one."""

    def read(start: int) -> SeenPairs:
        rows = slice(start, start + _AT_ONCE)
        return seen_pairs(reader, Pairs(pairs.sources[rows], pairs.targets[rows]))

    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as threads:
        parts = list(threads.map(read, range(0, max(1, len(pairs)), _AT_ONCE)))
    return SeenPairs(joined(part.pairs for part in parts), np.concatenate([part.disagrees for part in parts]))
