"""From a run's options to its raw corpus, and from that to what its model learns from."""

import dataclasses
import functools
import hashlib
import logging
import shutil
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.defaults import CorpusSize
from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import Pairs, joined, measure
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.report import DROPPED_FILE, REPORT_FILE, report, require_pairs
from nmt_tf.corpus.store import Store
from nmt_tf.data import sample
from nmt_tf.data.mixture import Mixture, Text, shares_of
from nmt_tf.errors import UserError
from nmt_tf.files import atomic
from nmt_tf.pretrained.adapting import adapted_vocabulary
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policies import load_policy, policy_named
from nmt_tf.text.policy import SeenPairs, StripSpans, TextPolicy
from nmt_tf.text.slot_policy import SlotPolicy
from nmt_tf.training.origin import Origin
from nmt_tf.translation.tasks import behaviour_of
from nmt_tf.vocabulary.subwords import Vocabulary, learn_vocabulary

_log = logging.getLogger(__name__)
_SLOW_TO_START = 100_000  # pairs


def corpus_and_policy(
    config: RunConfig, run: RunFolder, store: Store, origin: Origin | None, inherited: TextPolicy | None = None
) -> tuple[Corpus, TextPolicy]:
    """`inherited` is the policy of a vocabulary that a new run takes over. This needs no TensorFlow."""
    data, audit = config.data, behaviour_of(config.task).AUDIT
    is_inherited = inherited and not run.is_started()
    for policy in [inherited] if inherited and is_inherited else _possible_policies(config, run, origin):
        corpus = load_corpus(data, policy.CORPUS_VIEW, audit, store)
        if run.vocabulary_dir.is_dir():
            return corpus, policy
        if policy.suits(pairs := joined(_sample_of(corpus, config))):
            break
    if origin.is_imported if origin else not is_inherited:
        policy = policy.for_corpus(pairs)
    words = pairs.map(policy.CORPUS_VIEW.words_of)
    return corpus, policy.learned(words, data.language_flags, bool(config.memory.memory))


def _sample_of(corpus: Corpus, config: RunConfig) -> list[Pairs]:
    return corpus.sample(sample.PAIRS_FOR_A_MEMORY if config.memory.memory else sample.PAIRS)


def size_of(corpus: Corpus, policy: TextPolicy) -> CorpusSize:
    return measure(joined(corpus.sample(sample.PAIRS)).map(policy.CORPUS_VIEW.words_of), corpus.size)


def _possible_policies(config: RunConfig, run: RunFolder, origin: Origin | None) -> list[TextPolicy]:
    """The preferred one first. A run keeps the policy that it, or the run that it is fine-tuned from, began with."""
    wanted = config.data.text_policy
    if run.vocabulary_dir.is_dir():
        policies = [load_policy(run)]
    elif origin and origin.is_imported:
        old = origin.vocabulary()
        # Slots need a vocabulary of their own, in which a request could no longer name its target language.
        policies = [*[SlotPolicy(is_pretrained=True)] * (not old.source.prefixes()), old.policy, StripSpans()]
    elif origin:
        policies = [origin.vocabulary().policy]
    elif wanted != "auto":
        policies = [policy_named(wanted)()]
    else:
        policies = [*[behaviour_of(config.task).POLICY()] * (config.data.vocab_type != "word"), StripSpans()]
    if run.is_started():
        policies = [policy for policy in policies if run.policy_name() == policy.NAME]
    if not (allowed := [policy for policy in policies if wanted in ("auto", policy.NAME)]):
        earlier = run.path if run.is_started() else config.fine_tuning.init_from
        raise UserError(f"--text_policy={wanted} contradicts {earlier}, which has {policies[0].NAME}", "drop the flag")
    return allowed


class TrainingText(NamedTuple):
    vocabulary: Vocabulary
    mixture: Mixture
    corpora: list[Corpus]  # the run's own, and any that is mixed in from the run that it is fine-tuned from
    sample: sample.Sample
    owner: object  # of the sample's folder, if that is temporary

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
        if new.size > _SLOW_TO_START:
            _log.info(f"The audit kept {new.size:,} {new.unit}. Preparing them for the model.")
        return [policy.seen(pairs, protect) for corpus in corpora for pairs in _sample_of(corpus, config)]

    if vocabulary is None:
        own = joined(each.pairs for each in seen()[: len(new.parts)])
        vocabulary = learn_vocabulary(own, data.vocab_size, data.vocab_type, policy)
        vocabulary = vocabulary.with_prefixes(targets) if len(targets) > 1 else vocabulary
    elif vocabulary.source.pieces and policy.RESERVED_PIECES:
        trims = config.fine_tuning.trim_vocabulary
        vocabulary = adapted_vocabulary(vocabulary, joined(each.pairs for each in seen()), trims)
    final = dataclasses.replace(vocabulary, policy=policy)

    def write(folder: Path) -> None:
        sample.write_sample(folder, parts, seen(), final, data.max_length, config.training.seed)

    texts = [(corpus.folder.name, corpus.fingerprint, corpus.findings) for corpus in corpora]
    settings = protect, data.max_length, config.training.seed, bool(config.memory.memory), sample.PAIRS
    key = hashlib.sha256(repr((texts, final.source, final.target, policy.NAME, policy.as_json(), settings)).encode())
    sampled, owner = store.fetch("sample", key.hexdigest(), sample.Sample.load, write)
    seen.cache_clear()
    require_pairs(sampled.findings[: len(new.parts)], bool(new.weights) or data.is_multilingual, data.max_length)
    mixture = Mixture(
        [
            Text(part.findings.name, part.shards, shards, chances, part.direction[1] * (len(targets) > 1))
            for part, shards, chances in zip(parts, sampled.shards, sampled.chances, strict=True)
        ],
        shares_of(new, old, config.fine_tuning.old_share, data.language_temperature),
        protect,
    )
    return TrainingText(final, mixture, corpora, sampled, owner)
