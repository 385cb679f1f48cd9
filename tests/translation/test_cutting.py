"""A text that is cut into pieces is read and written as the whole text is, by the graph's own stages."""

import random
import re

import pytest
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.text import sentences
from nmt_tf.text.policy import SLOTS, STAND_INS, STRIP_SPANS
from nmt_tf.translation.cutting import Cutter
from nmt_tf.translation.model import Call
from nmt_tf.translation.rejoining import CutInASentence
from tests.graph.test_stages import CORPUS, CopyingDecoder, stages_of
from tests.support import SOFTWARE_SPANS, SPANS
from tests.translation.echo_model import Echo

ABBREVIATIONS = re.sub(r"\[(.)(.*?)\]", lambda letters: letters[0][-2], sentences._ABBREVIATIONS).split("|")
AWKWARD = [
    *(f"voir {word}. Ensuite" for word in [*ABBREVIATIONS, "Approx"]),
    *SPANS,
    *SOFTWARE_SPANS,
    *("<!-- une note. Une\nautre -->", '<a title="une note. Une\nautre">', "<code>une note. Une\nautre</code>"),
    *('<p translate="no">une note. Une autre</p>', "`une note. Une autre`", "{{ une note. Une autre }}"),
    *("<note>", "</note>", "<aucun fichier>", "$2", "$25", "_Ouvrir", "E&xit", "\n12\n", "\n1. Valise", "\n>>de<< "),
    *('"Pourquoi?" Jean', "« Où ? » Ici", "am 3. Mai", "J. Dupont", "5 p.m. Hier", "\tCtrl+S", "\n\tF1", "\u00a0"),
    *(
        "你好。我们走！好？",
        "「走吧。」と言った。",
        "مرحبا بكم. كيف حالك؟ بخير",
        "valise... Encore",
        "Yahoo! Mail",
        "X1",
    ),
]
PLAIN = " ".join(CORPUS.sources[:60])
TERMS = {"Yahoo! Mail": "Courrier"}


def awkward_texts(count, seed=0):
    """Together they have every awkward thing."""
    rng, texts = random.Random(seed), []
    shuffled = rng.sample(AWKWARD, len(AWKWARD))
    for number in range(count):
        parts = [*shuffled[number::count], *rng.choices(AWKWARD, k=10), *rng.choices(CORPUS.sources, k=45)]
        rng.shuffle(parts)
        texts.append("".join(part + rng.choice([" "] * 9 + ["", "  ", "\n", "\r\n", "\n\n "]) for part in parts))
    return texts


def read_and_copied(stages, texts):
    """For each text, the tokens of the sentences that the model gets, and what is written if it copies them."""
    reading, decoder = stages.read(tf.constant(texts)), CopyingDecoder()
    completed = stages.complete(
        reading.document, decoder.best(reading.sources, tf.ones_like(reading.needs_search), 1).tokens_of()
    )
    links = decoder.link(reading.sources, completed.needs_links, completed.tokens)
    written = stages.write(reading.document, reading.ready, completed, links).written
    shown = list(zip(reading.document.part_rows.numpy(), reading.sources.inputs.to_list(), strict=True))
    return shown, [{"translation": text.decode(), "error": ""} for text in written.translation.numpy()]


def assert_same_in_pieces(stages, cutter, texts):
    call = cutter.in_pieces(Call(None, "serving_default", {"text": texts}))
    (shown, rows), (shown_in_pieces, rows_of_pieces) = (
        read_and_copied(stages, own) for own in (texts, call.columns["text"])
    )
    assert call.finish(rows_of_pieces) == rows
    assert [tokens for _, tokens in shown_in_pieces] == [tokens for _, tokens in shown]
    return len(call.columns["text"])


@pytest.mark.slow
@pytest.mark.parametrize("policy", [SLOTS, STAND_INS, STRIP_SPANS], ids=lambda policy: policy.name)
def test_the_model_reads_the_same_sentences_and_the_same_text_is_written(policy):
    memory = Pairs([PLAIN, CORPUS.sources[3]], ["A person wrote this.", "And this."])
    model = Echo()
    model.hidden_terms = TERMS
    texts = [
        *awkward_texts(12),
        PLAIN,
        f"{PLAIN} {{n, plural, one {{# sac. Voilà}} other {{# sacs}}}}",
        f"{PLAIN}\n12",
        f"Prenez $2 ici.\n<note> et _Ouvrir\n{PLAIN} Prenez $25 </note>.",
    ]
    stages = stages_of(policy, BuiltIn(TERMS, memory=memory))
    assert assert_same_in_pieces(stages, Cutter(model, memory.sources), texts) > 20 * len(texts)


def texts_of(pieces):
    return [piece.text for piece in pieces]


def test_the_exports_settings_and_a_requests_glossary_limit_the_cuts():
    model, text = Echo(), "Voici une valise. Voici Yahoo! Mail.\n" * 40
    assert texts_of(Cutter(model).pieces(text))[:3] == ["Voici une valise. ", "Voici Yahoo! ", "Mail.\n"]
    assert texts_of(Cutter(model).pieces(text, "Yahoo! Mail\t"))[1] == "Voici Yahoo! Mail.\n"
    for search, first in [
        (SearchConfig(split_sentences=False), ["Voici une valise. Voici Yahoo! Mail.\n"]),
        (SearchConfig(protect=r"valise\."), ["Voici une valise. Voici Yahoo! "]),
        (SearchConfig(protect=r"^Voici"), []),
    ]:
        model.search = search
        assert texts_of(Cutter(model).pieces(text * 2))[:1] == first


def test_each_piece_names_the_target_language_and_a_text_that_is_too_long_is_left_to_be_refused():
    cutter = Cutter(Echo(targets=("fr", "de")))
    assert {piece.sent[:7] for piece in cutter.pieces(f">>de<< {PLAIN}")} == {">>de<< "}
    assert cutter.pieces(PLAIN * 100) == cutter.pieces(PLAIN.encode() + b"\xff") == []


def test_the_other_outputs_are_joined_too():
    first, second = "Un " * 200 + "voyage. ", "Deux " * 120 + "voyages."
    call = Cutter(Echo()).in_pieces(Call(None, "align", {"text": [first + second], "seed": [7]}))
    assert call.columns["seed"] == [7, 7]
    rows = [
        {"translation": "A b. -\n-", "alignment": "0-0 200-1", "confidence": 0.25, "match": 0.0, "match_source": ""},
        {"translation": "C.\n-", "alignment": "1-0", "confidence": 1.0, "match": 0.8, "match_source": "Deux"},
    ]
    rows[0] |= {"warnings": "a number is missing; low confidence", "error": ""}
    rows[1] |= {"warnings": "words are repeated; a number is missing", "error": ""}
    assert call.finish(rows) == [
        {
            "translation": "A b. C.",
            "alignment": "0-0 200-1 202-2",
            "confidence": pytest.approx(0.5),
            "match": pytest.approx(0.4),
            "match_source": "Deux",
            "warnings": "a number is missing; words are repeated",
            "error": "",
        }
    ]
    refused = {"translation": "", "error": "too many terms"}
    assert call.finish([rows[0], refused]) == [refused]
    with pytest.raises(CutInASentence):
        call.finish([rows[0] | {"translation": "A b -.\n-"}, rows[1]])
