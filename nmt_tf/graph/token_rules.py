"""What a decoder must obey, so that the text stages can make text of its tokens."""

import numpy as np

from nmt_tf.search.rules import TokenRules
from nmt_tf.text.policy import Substitute, TextPolicy
from nmt_tf.text.slot_writing import is_byte, unwritten_tokens
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer

_SPARE_REPEATS_OF_LETTERS = 2  # a vocabulary of characters repeats its tokens more


def token_rules(policy: TextPolicy, vocabulary: Vocabulary, tokenizer: Tokenizer) -> TokenRules:
    """`tokenizer` is the target's."""
    foreign = {tokenizer.languages[language]: tokens for language, tokens in vocabulary.foreign_tokens.items()}
    target, rules = vocabulary.target, TokenRules(may_follow_term=tokenizer.leaves_word, foreign=foreign)
    if policy.substitute is Substitute.NOTHING:
        return rules
    if policy.substitute is Substitute.STAND_IN:
        return rules._replace(banned=target.control_tokens())
    pieces = target.all_pieces()
    digits = np.zeros(vocabulary.ids.size, bool)
    digits[: len(pieces)] = [any(map(str.isdecimal, piece)) and not is_byte(piece) for piece in pieces]
    prefixes = [token for token in target.control_tokens() if token >= slots.FIRST_TOKEN]
    is_by_letters = all(len(piece) == 1 or piece[0] == "<" for piece in pieces)
    return rules._replace(
        banned=unwritten_tokens(pieces, policy.reads_numbers, policy.writes_bytes) + prefixes,
        slot_tokens=range(slots.FIRST_TOKEN, slots.FIRST_TOKEN + slots.COUNT),
        spare_repeats=_SPARE_REPEATS_OF_LETTERS if is_by_letters else 0,
        digits=digits,
    )
