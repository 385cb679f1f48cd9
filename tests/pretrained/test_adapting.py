"""A pretrained vocabulary, rebuilt for a corpus."""

import dataclasses

import numpy as np
import pytest

from nmt_tf.config.data import TokenIds
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.pretrained.adapting import FIRST_CHARACTER, adapted_vocabulary, old_tokens
from nmt_tf.text.policy import SLOTS
from nmt_tf.training.transfer import transfer_weights
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import Subwords, Vocabulary
from tests.pretrained.seeded_models import both_sides, learn, pieces_of
from tests.support import phrases
from tests.toy_models import new_model

OTHER_WORDS = [f"{stem}{ending}" for stem in ("вокзал", "statio") for ending in ("", *"abcdefghijkl")] * 30
CORPUS = Pairs.of([*phrases("train", 2000), *[("Êtes-vous {sûr}\xa0?", "…sure?")] * 20, ("a ‹", "a ‹")])


@pytest.fixture(scope="module", params=["unigram", "bpe"])
def old(request):
    proto = learn(both_sides() + OTHER_WORDS, 300, model_type=request.param, hard_vocab_limit=False)
    subwords = Subwords(proto, (*pieces_of(proto), "<pad>", "fra_Latn", "eng_Latn"))
    size = len(subwords.pieces)
    return Vocabulary(subwords, subwords, TokenIds(size, size - 3, 0, size - 1, 2, [size - 2], [2]))


@pytest.fixture(scope="module")
def new(old):
    return adapted_vocabulary(old, CORPUS, trims=True, reserved=SLOTS.reserved_pieces)


def test_the_corpus_is_cut_as_in_pretraining_and_any_text_is_spelled_exactly(old, new):
    before, after = old.source.processor(), new.source.processor()
    for text in phrases("train", 300).sources:
        if before.decode(before.encode(text)) == text:
            assert after.encode(text, out_type=str) == before.encode(text, out_type=str)
    assert after.encode("Ê\xa0{", out_type=str) == ["▁", "Ê", "\xa0", "{"]
    assert "‹" not in new.source.all_pieces()  # too rare to be learned, so it is copied
    assert after.decode(after.encode("Где ½ 北 ﬁ")) == "Где ½ 北 ﬁ"
    assert new.source.all_pieces()[slots.FIRST_TOKEN :][: len(slots.RESERVED_PIECES)] == slots.RESERVED_PIECES


def test_trimming_drops_other_languages_but_not_words_that_the_corpus_merely_lacks(old, new):
    assert not any("statio" in text.split() for text in CORPUS.targets)
    assert {"▁statio", "▁вокзал"} & set(new.source.all_pieces()) == {"▁statio"}
    assert "▁вокзал" in adapted_vocabulary(old, CORPUS, trims=False, reserved=SLOTS.reserved_pieces).source.all_pieces()


def test_trimming_keeps_the_words_of_another_domain_however_large_the_corpus():
    seen = Pairs(["open the window to manage a command"] * 5000, ["two more"] * 5000)
    subwords = Subwords(learn([*seen.sources[:50], *["a woman"] * 50], 40, hard_vocab_limit=False))
    old = Vocabulary(subwords, subwords, TokenIds(len(subwords.all_pieces()), 1, 0, 1, 2))
    assert "▁woman" in subwords.all_pieces()
    assert (
        "▁woman"
        in adapted_vocabulary(
            old, Pairs([*seen.sources, "word"], [*seen.targets, "a"]), True, SLOTS.reserved_pieces
        ).source.all_pieces()
    )


def test_each_token_starts_from_itself_or_its_like(old, new):
    names, pieces = old.source.all_pieces(), new.source.all_pieces()
    starts = {piece: [names[n] for n in own] for piece, own in zip(pieces, old_tokens(old, new, "both"), strict=True)}
    assert all(starts[piece] == [piece] for piece in pieces[new.ids.added :])
    assert [starts[piece] for piece in ("\xa0", "…", "<s>", "</s>")] == [["▁"], ["."] * 3, ["eng_Latn"], ["</s>"]]
    assert [pieces[token] for token in (*new.ids.source_prefix, *new.ids.target_prefix)] == ["fra_Latn", "</s>"]


def test_an_added_letter_does_not_start_by_displacing_its_like(old, new):
    """As in T5, a column that hardly varies meets a huge feature. Even noise there made "aussi" into "åussi"."""
    shape = {"model": "t5", "width": 256, "encoder_layers": 1, "decoder_layers": 1}
    before, after = new_model(old.ids, "float32", **shape), new_model(new.ids, "float32", **shape)
    table = np.random.default_rng(0).normal(size=(old.ids.size, 256)).astype(np.float32)
    table[:, 0] /= 1000
    before.output_weights().table.assign(table)
    likes, letters = old_tokens(old, new, "both"), range(FIRST_CHARACTER, new.ids.added)
    single = [(letter, likes[letter][0]) for letter in letters if len(likes[letter]) == 1]
    transfer_weights(before, old, after, new, seed=1)
    rows = after.output_weights().table.numpy()
    for letter, like in single:
        features = np.r_[300, table[like, 1:]]  # where the model is sure of the old token
        assert 0.7 < rows[letter] @ features / (table[like] @ features) < 1
    assert len(single) > 2


def test_each_side_keeps_its_own_way_of_cutting(old):
    pairs = phrases("train", 500)
    sides = [Subwords(learn(lines)) for lines in (pairs.sources, pairs.targets)]
    pieces = tuple(dict.fromkeys(piece for side in sides for piece in side.all_pieces()))
    sides = [dataclasses.replace(side, pieces=pieces) for side in sides]
    new = adapted_vocabulary(
        Vocabulary(*sides, TokenIds(len(pieces), 1, 0, 1, 2)), pairs, trims=False, reserved=SLOTS.reserved_pieces
    )
    assert new.source.all_pieces() == new.target.all_pieces()
    for before, after in zip(sides, (new.source, new.target), strict=True):
        text = "the station et la valise"
        assert after.processor().encode(text, out_type=str) == before.processor().encode(text, out_type=str)
