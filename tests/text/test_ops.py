import random

import pytest
import tensorflow as tf

from nmt_tf.text.ops import split_into_parts
from nmt_tf.text.spans import BREAKS, SPACES
from nmt_tf.vocabulary.subwords import learn_vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer
from tests.support import phrases


def test_line_breaks_and_spaces_are_those_of_python():
    characters = list(map(chr, range(0x3100)))
    breaks, spaces = (
        tf.strings.regex_full_match(characters, f"[{kind}]").numpy().tolist() for kind in (BREAKS, SPACES)
    )
    assert breaks == [len(f"a{character}b".splitlines()) == 2 for character in characters]
    assert spaces == [character.isspace() for character in characters]


@pytest.mark.parametrize("longest", [8, 21, 128])
def test_parts_fit_lose_no_token_and_keep_short_words_whole(longest):
    pairs, rng = phrases("train", 300), random.Random(longest)
    vocabulary = learn_vocabulary(pairs, 500)
    tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
    texts = ["", "ж" * 500, *(" ".join(rng.sample(pairs.sources, rng.randrange(30))) for _ in range(50))]
    tokens = tokenizer.encode(tf.constant(texts))
    parts, rows = split_into_parts(tokens, tokenizer, longest)
    for row, whole in enumerate(tokens.to_list()):
        own = [part for part, owner in zip(parts.to_list(), rows.numpy(), strict=True) if owner == row]
        assert [token for part in own for token in part] == whole
        assert all(0 < len(part) <= longest for part in own)
        assert len(own) <= 1 or len(whole) > longest
        if longest == 128 and row > 1:
            assert " ".join(vocabulary.source.processor().decode(part) for part in own) == texts[row]
