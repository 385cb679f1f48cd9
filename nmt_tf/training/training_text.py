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
from nmt_tf.text.policies import load_policy, policy_named
from nmt_tf.text.policy import StripSpans, TextPolicy
from nmt_tf.text.vocabulary import Vocabulary, learn_vocabulary


def corpus_and_policy(config: RunConfig, run: RunFolder, origin: RunFolder | None) -> tuple[Corpus, TextPolicy]:
    """A run keeps the policy that it, or the run that it is fine-tuned from, began with. This needs no TensorFlow."""
    data, behaviour = config.data, behaviour_of(config.task)
    earlier = run if run.is_started() else origin
    if earlier:
        kind = policy_named(earlier.policy_name())
        if data.text_policy not in ("auto", kind.NAME):
            raise UserError(
                f"--text_policy={data.text_policy} contradicts {earlier.path}, which has {kind.NAME}", "drop the flag"
            )
    elif data.text_policy == "auto":
        kind = StripSpans if data.vocab_type == "word" else behaviour.POLICY
    else:
        kind = policy_named(data.text_policy)
    corpus = load_corpus(data, kind.CORPUS_VIEW, behaviour.AUDIT)
    if not earlier and data.text_policy == "auto" and not kind.suits(corpus.train):
        return load_corpus(data, StripSpans.CORPUS_VIEW, behaviour.AUDIT), StripSpans()
    if run.vocabulary_dir.is_dir():
        return corpus, load_policy(run)
    words = joined(audit.kept_words() for audit in corpus.audits)
    policy = load_policy(origin) if origin else kind.for_corpus(corpus.train)
    return corpus, policy.learned(words, (data.source_lang, data.target_lang), bool(config.memory.memory))


def vocabulary_and_mixture(
    config: RunConfig, policy: TextPolicy, vocabulary: Vocabulary | None, new: list[Audit], old: list[Audit]
) -> tuple[Vocabulary, Mixture]:
    """`vocabulary` is learned if there is none yet. The audits are told of pairs that turn out too long."""
    data, audits = config.data, [*new, *old]
    seen = [policy.seen(audit.kept(), config.search.protect) for audit in audits]
    if vocabulary is None:
        vocabulary = learn_vocabulary(
            joined(each.pairs for each in seen[: len(new)]), data.vocab_size, data.vocab_type, policy
        )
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
