import random
import re

import pytest
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.vocabulary.subwords import learn_vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer
from tests.support import phrases

AWKWARD = [
    "10\u00a0km\u202f!",
    "می\u200cخواهم",
    "👩\u200d👩\u200d👧 ❤\ufe0f",
    "ﬁ ½ Ⅻ Ａ e\u0301 é",
    "\ta\tb\r\u2028\x00\x7f\ufeff\ufffd\u00ad\u3000",
    "<s> </s> <unk> <pad> <0x41> ⁇ \u2585",
    "  a   b▁c ▁",
    "",
]


def random_texts(count):
    rng = random.Random(0)
    ranges = [(0, 0x7F), (0x20, 0x20), (0x80, 0x7FF), (0x2000, 0x206F), (0x800, 0xD7FF), (0xE000, 0x10FFFF)]
    return ["".join(chr(rng.randint(*rng.choice(ranges))) for _ in range(rng.randrange(30))) for _ in range(count)]


@pytest.fixture(scope="module", params=["unseen", "seen in training"])
def vocabulary(request):
    pairs, extra = phrases("train", 500), AWKWARD * 20 * (request.param != "unseen")
    return learn_vocabulary(Pairs(pairs.sources + extra, pairs.targets + extra), 600)


def test_only_runs_of_spaces_and_u2581_change(vocabulary):
    tokenizer, texts = Tokenizer(vocabulary.source, vocabulary.ids), AWKWARD + random_texts(2000)
    decoded = [b"".join(row).decode()[1:] for row in tokenizer.spell(tokenizer.encode(tf.constant(texts))).to_list()]
    assert decoded == [re.sub("[ ▁]+", " ", text).strip(" ") for text in texts]


def test_the_op_gives_the_ids_of_the_sentencepiece_package(vocabulary):
    texts = AWKWARD + random_texts(500) + phrases("test").sources
    tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
    for encode in (tokenizer.encode, tokenizer.encode_many):
        assert encode(tf.constant(texts)).to_list() == vocabulary.source.processor().encode(texts)


def test_sampling_cuts_a_text_in_many_ways_that_all_spell_it(vocabulary):
    tokenizer, text = Tokenizer(vocabulary.source, vocabulary.ids, sampling=0.3), "Je voudrais une valise rouge."
    tokens = tokenizer.encode(tf.constant([text] * 50))
    assert len(set(map(tuple, tokens.to_list()))) > 10
    assert {b"".join(row).decode() for row in tokenizer.spell(tokens).to_list()} == {f" {text}"}


def test_a_script_with_more_characters_than_pieces_is_learned_or_refused_by_name():
    rng = random.Random(0)
    lines = ["".join(chr(0x4E00 + rng.randrange(2000)) for _ in range(20)) for _ in range(500)]
    processor = learn_vocabulary(Pairs(lines, lines), 2500).source.processor()
    assert processor.decode(processor.encode(lines)) == lines
    with pytest.raises(ValueError, match="--vocab_size=300"):
        learn_vocabulary(Pairs(lines, lines), 300)


@pytest.mark.parametrize("kind", ["unigram", "char", "word"])
def test_each_kind_of_vocabulary_cuts_as_its_name_says(kind):
    vocabulary, text = learn_vocabulary(phrases("train", 200), 400, kind), "Where is zebra quagga the"
    tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
    pieces = [vocabulary.source.all_pieces()[token] for token in tokenizer.encode(tf.constant([text])).values.numpy()]
    if kind == "word":
        assert pieces == ["▁Where", "▁is", "<unk>", "<unk>", "▁the"]
    else:
        assert vocabulary.source.processor().decode(pieces) == text
        assert (len(pieces) == len(text) + 1) == (kind == "char")
