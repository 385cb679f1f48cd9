"""From a run's options to its raw corpus and its text policy. This file needs no TensorFlow."""

import dataclasses

from nmt_tf.config.defaults import CorpusSize
from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.audit import Audit, PairAudit
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import Pairs, joined, measure
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import SLOTS, STRIP_SPANS, TextPolicy, load_policy, policy_named
from nmt_tf.training.origin import Origin

SAMPLE, SAMPLE_FOR_A_MEMORY = 250_000, 500_000  # pairs; see data/sample.py


def corpus_and_policy(
    config: RunConfig, run: RunFolder, store: Store, origin: Origin | None, inherited: TextPolicy | None = None
) -> tuple[Corpus, TextPolicy]:
    """`inherited` is the policy of a vocabulary that a new run takes over."""
    data, audit = config.data, PairAudit if config.task == TRANSLATION else Audit
    is_inherited = inherited and not run.is_started()
    for policy in [inherited] if inherited and is_inherited else _possible_policies(config, run, origin):
        corpus = load_corpus(data, policy.corpus_view, audit, store)
        if run.vocabulary_dir.is_dir():
            return corpus, policy
        if policy.suits(pairs := joined(sample_of(corpus, config))):
            break
    if origin.is_imported if origin else not is_inherited:
        policy = policy.for_corpus(pairs)
    else:  # the new text may have letters that the old vocabulary lacks
        policy = dataclasses.replace(policy, writes_bytes=True)
    return corpus, policy.learned(pairs, data.language_flags, bool(config.memory.memory))


def sample_of(corpus: Corpus, config: RunConfig) -> list[Pairs]:
    return corpus.sample(SAMPLE_FOR_A_MEMORY if config.memory.memory else SAMPLE)


def size_of(corpus: Corpus, policy: TextPolicy) -> CorpusSize:
    return measure(joined(corpus.sample(SAMPLE)), corpus.size, policy.corpus_view.words_of)


def _possible_policies(config: RunConfig, run: RunFolder, origin: Origin | None) -> list[TextPolicy]:
    """The preferred one first. A run keeps the policy that it, or the run that it is fine-tuned from, began with."""
    wanted = config.data.text_policy
    if run.vocabulary_dir.is_dir():
        policies = [load_policy(run)]
    elif origin and origin.is_imported:
        policies = [origin.policy(), STRIP_SPANS]
        # Slots need a vocabulary of their own, in which a request could no longer name its target language.
        if not origin.vocabulary().source.prefixes():
            policies.insert(0, dataclasses.replace(SLOTS, is_pretrained=True))
    elif origin:
        policies = [origin.policy()]
    elif wanted != "auto":
        policies = [policy_named(wanted)]
    elif config.task == TRANSLATION and config.data.vocab_type != "word":
        policies = [SLOTS, STRIP_SPANS]
    else:
        policies = [STRIP_SPANS]
    if run.is_started():
        policies = [policy for policy in policies if run.policy_name() == policy.name]
    if not (allowed := [policy for policy in policies if wanted in ("auto", policy.name)]):
        earlier = run.path if run.is_started() else config.fine_tuning.init_from
        raise UserError(f"--text_policy={wanted} contradicts {earlier}, which has {policies[0].name}", "drop the flag")
    return allowed
