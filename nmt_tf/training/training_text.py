"""From a run's options to its raw corpus, and from that to what its model learns from."""

import dataclasses

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.loading import Corpus, load_corpus, require_pairs
from nmt_tf.corpus.pairs import joined
from nmt_tf.data.mixture import Mixture, NamedPairs
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Reason
from nmt_tf.runs.folder import RunFolder
from nmt_tf.serving.tasks import behaviour_of
from nmt_tf.text.adapting import adapted_vocabulary
from nmt_tf.text.policies import load_policy, policy_named
from nmt_tf.text.policy import StripSpans, TextPolicy
from nmt_tf.text.slot_policy import SlotPolicy
from nmt_tf.text.vocabulary import Vocabulary, learn_vocabulary
from nmt_tf.training.origin import Origin


def corpus_and_policy(
    config: RunConfig, run: RunFolder, origin: Origin | None, inherited: TextPolicy | None = None
) -> tuple[Corpus, TextPolicy]:
    """`inherited` is the policy of a vocabulary that a new run takes over. This needs no TensorFlow."""
    data, audit = config.data, behaviour_of(config.task).AUDIT
    is_inherited = inherited and not run.is_started()
    for policy in [inherited] if inherited and is_inherited else _possible_policies(config, run, origin):
        corpus = load_corpus(data, policy.CORPUS_VIEW, audit)
        if policy.suits(corpus.train):
            break
    if run.vocabulary_dir.is_dir():
        return corpus, policy
    if origin.is_imported if origin else not is_inherited:
        policy = policy.for_corpus(corpus.train)
    words = joined(audit.kept_words() for audit in corpus.audits)
    return corpus, policy.learned(words, (data.source_lang, data.target_lang), bool(config.memory.memory))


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


def vocabulary_and_mixture(
    config: RunConfig, policy: TextPolicy, vocabulary: Vocabulary | None, new: list[Audit], old: list[Audit]
) -> tuple[Vocabulary, Mixture]:
    """`vocabulary` is learned if there is none yet, or adapted if it is an imported one and the policy has slots.

    The audits are told of pairs that turn out too long.
    """
    data, audits = config.data, [*new, *old]
    seen = [policy.seen(audit.kept(), config.search.protect) for audit in audits]
    if vocabulary is None:
        vocabulary = learn_vocabulary(
            joined(each.pairs for each in seen[: len(new)]), data.vocab_size, data.vocab_type, policy
        )
    elif vocabulary.source.pieces and policy.RESERVED_PIECES:
        trims = config.fine_tuning.trim_vocabulary
        vocabulary = adapted_vocabulary(vocabulary, joined(each.pairs for each in seen), trims)
    corpora = []
    for audit, (pairs, disagrees) in zip(audits, seen, strict=True):
        is_over = vocabulary.is_longer(pairs, data.max_length)
        audit.drop(Reason.OVER_MAX_LENGTH, audit.among_kept(is_over))
        audit.spans_disagree = int((disagrees & ~is_over).sum())
        corpora.append(NamedPairs(audit.reading.name, pairs.where(~is_over)))
    require_pairs(new, data)
    mixture = Mixture.of(corpora[: len(new)], data.weights(), corpora[len(new) :], config.fine_tuning.old_share)
    variants = policy.variants(mixture.pairs, config.training.seed)
    return dataclasses.replace(vocabulary, policy=policy), dataclasses.replace(mixture, variants=variants)
