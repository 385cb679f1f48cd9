"""Further attempts at a sentence, with a decoder whose hypotheses the test writes."""

import dataclasses

import numpy as np
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.signatures import TranslationModule
from nmt_tf.graph.stages import TextStages
from nmt_tf.scoring.calibration import Calibration
from nmt_tf.search.common import IMPOSSIBLE
from nmt_tf.search.groups import Found
from nmt_tf.search.links import Links
from nmt_tf.tensors import row_lengths
from nmt_tf.text.policy import SLOTS
from nmt_tf.translation.model import rows_of
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import learn_vocabulary

_WORDS = "He has brothers and it opens at when the door is open, we leave it. Lock Unlock all of my orders Quit not"
CORPUS = Pairs([_WORDS] * 3, ["Il a des frères, à été . ' :"] * 3)
POLICY = dataclasses.replace(SLOTS.learned(CORPUS, ("en", "fr"), has_memory=True), length_ratio=1.0)
VOCABULARY = learn_vocabulary(CORPUS, 400, reserved=POLICY.reserved_pieces)
SUBWORDS = VOCABULARY.source.processor()
NUMBER, DIGIT, WORD = (slots.CHARACTERS[n] for n in (slots.FIRST_NUMBER, slots.FIRST_DIGIT + 3, slots.FIRST_WORD))


class ScriptedDecoder:
    attends, compiled, variables = True, None, ()

    def __init__(self, hypotheses, log_prob=lambda source, target: -0.1):
        self.hypotheses, self.log_prob, self.read = hypotheses, log_prob, []

    def best(self, sources, wanted, n_best):
        rows, n = [], int(n_best)
        for ids, is_wanted in zip(sources.inputs.to_list(), wanted.numpy(), strict=True):
            self.read += [slots.legible(SUBWORDS.decode(ids))] * int(is_wanted)
            own = self.hypotheses(SUBWORDS.decode(ids)) if is_wanted else [""] * n
            rows.append([*map(SUBWORDS.encode, own), *[None] * n][:n])
        tokens = np.zeros((len(rows), 200, n), np.int32)
        for row, rank in np.ndindex(len(rows), n):
            ids = rows[row][rank] or []
            tokens[row, : len(ids), rank] = ids
        lengths = [[len(ids or ()) for ids in row] for row in rows]
        log_probs = [[IMPOSSIBLE if ids is None else -0.1 * bool(ids) for ids in row] for row in rows]
        return Found(
            tf.reshape(tokens, [-1, n]), 200 * tf.range(len(rows)), tf.constant(lengths), tf.constant(log_probs)
        )

    def link(self, sources, wanted, targets):
        sides = (map(SUBWORDS.decode, side.to_list()) for side in (sources.tokens, targets))
        log_probs = tf.constant(list(map(self.log_prob, *sides)), tf.float32)
        places = tf.zeros_like(targets.values)[:, None]
        shares = tf.repeat(log_probs / tf.cast(row_lengths(targets), tf.float32), row_lengths(targets))
        return Links(log_probs, places, tf.ones_like(places, tf.float32), shares)


def translated(texts, decoder, offers=(), **built_in):
    stages = TextStages(
        POLICY, VOCABULARY, SearchConfig(), BuiltIn(calibration=Calibration(takes_up_terms=True), **built_in)
    )
    signatures = TranslationModule(stages, decoder, SearchConfig()).signature_functions()
    inputs = [texts, [""] * len(texts), *zip(*offers, strict=True)] if offers else [texts]
    outputs = signatures["with_match" if offers else "serving_default"].python_function(*map(tf.constant, inputs))
    return rows_of({name: each.numpy() for name, each in outputs.items()})


def scripted(script):
    return ScriptedDecoder(script.__getitem__)


def test_a_sentence_that_passes_is_searched_once_and_a_faulty_one_takes_the_first_hypothesis_that_passes():
    decoder = scripted(
        {
            "He has brothers.": ["Il a des frères."],
            "He has 3 brothers.": ["Il a frères.", "Il a 4 frères.", "Il a trois frères."],
        }
    )
    decoder.link = None  # no sentence has a span to place
    (row,) = translated(["He has brothers. He has 3 brothers."], decoder)
    assert (row["translation"], row["warnings"]) == ("Il a des frères. Il a trois frères.", "")
    assert decoder.read == ["He has brothers.", "He has 3 brothers.", "He has 3 brothers."]


def test_numbers_get_slots_where_no_hypothesis_keeps_them():
    script = {"It opens at 9 pm.": ["Il ouvre à 9 h."], f"It opens at {NUMBER}.": [f"Il ouvre à {NUMBER}."]}
    script |= {"He has 3 of 1,250.": ["Il a 3 de 125."], f"He has {DIGIT} of {NUMBER}.": [f"Il a {DIGIT} de {NUMBER}."]}
    rows = translated(["It opens at 9 pm.", "He has 3 of 1,250."], scripted(script))
    assert [(row["translation"], row["warnings"]) for row in rows] == [
        ("Il ouvre à 21:00.", ""),
        ("Il a 3 de 1\u202f250.", ""),
    ]


def test_a_sentence_that_loses_content_is_tried_again_in_clauses_and_warns_if_that_fails_too():
    whole, first, second = (
        "When the door is open, we leave all of my orders at the door.",
        "When the door is open,",
        "we leave all of my orders at the door.",
    )
    script = {whole: ["Il est ouvert."], first: ["Quand la porte est ouverte,"], second: ["on y laisse mes commandes."]}
    (row,) = translated([whole], scripted(script))
    assert (row["translation"], row["warnings"]) == ("Quand la porte est ouverte, on y laisse mes commandes.", "")
    (row,) = translated([whole], ScriptedDecoder(lambda source: ["Non."]))
    assert (row["translation"], row["warnings"]) == ("Non.", "much shorter than the source")


def test_a_near_match_lends_its_wording_and_never_its_meaning():
    old = "Lock the door at all of my orders", "Verrouiller la porte de mes commandes"

    def hypotheses(source):
        return [old[1]] if "match⟩" in slots.legible(source) else ["Déverrouiller la porte des ordres"]

    def log_prob(source, target):
        return -0.5 if source.startswith("Unlock") == target.startswith("Dé") else -9.0

    texts = ["Unlock the door at all of my orders", "Lock the door at all my orders", f" {old[0]}"]
    rows = translated(texts, ScriptedDecoder(hypotheses, log_prob), memory=Pairs.of([old]))
    assert [row["translation"] for row in rows] == ["Déverrouiller la porte des ordres", old[1], f" {old[1]}"]
    assert [(row["match_source"], row["match_target"]) for row in rows] == [old] * 3
    assert 0.8 < rows[0]["match"] < 1 and 0.8 < rows[1]["match"] < rows[2]["match"] == 1

    # Here the match misleads the search even when the model is not shown it, so it is dropped.
    answers = iter([old[1], old[1], "Déverrouiller la porte des ordres"])
    decoder = ScriptedDecoder(lambda source: [next(answers)], log_prob)
    (row,) = translated(texts[:1], decoder, memory=Pairs.of([old]))
    assert (row["translation"], row["match"], row["match_source"]) == ("Déverrouiller la porte des ordres", 0, "")
    assert decoder.read[1:] == texts[:1] * 2


def test_a_remembered_sentence_is_reused_with_other_numbers_but_not_with_another_time():
    memory = Pairs.of([("He has 12 orders.", "Il a 12 commandes."), ("It opens at 12 pm.", "Il ouvre à 12 h.")])
    decoder = ScriptedDecoder(lambda source: ["Il ouvre à 23 h."])
    rows = translated(["He has 450 orders.", "It opens at 11 pm."], decoder, memory=memory)
    assert [row["translation"] for row in rows] == ["Il a 450 commandes.", "Il ouvre à 23 h."] and len(
        decoder.read
    ) == 1


def test_a_term_is_shown_after_any_form_of_its_word_and_one_that_is_not_used_gets_a_warning():
    terms = {"order": "commande", "brother": "frangin", "Open Door": ""}
    decoder = ScriptedDecoder(
        lambda source: [f"Quitter {WORD} et mes commandes" if WORD in source else "Il a des frères"]
    )
    rows = translated(["Quit Open Door and my orders", "He has brothers"], decoder, terms=terms)
    assert decoder.read[:2] == [
        "Quit ⟨word 1⟩ and my orders⟨term⟩ commande⟨/term⟩",
        "He has brothers⟨term⟩ frangin⟨/term⟩",
    ]
    assert [(row["translation"], row["warnings"]) for row in rows] == [
        ("Quitter Open Door et mes commandes", ""),
        ("Il a des frères", "a glossary term is not used"),
    ]


def test_a_pair_that_comes_with_the_request_outranks_the_memorys_if_it_is_near():
    stored, own = (
        ("We leave all of the orders.", "On laisse tout."),
        ("We leave all of my orders.", "On laisse les miennes."),
    )
    decoder, texts = ScriptedDecoder(lambda source: ["On laisse nos commandes."]), ["We leave all of its orders."] * 3
    rows = translated(texts, decoder, [own, ("Quit", "Quitter"), ("", "")], memory=Pairs.of([stored]))
    assert [(row["match_source"], row["match_target"]) for row in rows] == [own, stored, stored]
    assert decoder.read[0].endswith("match⟩ On laisse les miennes. ⟨removed⟩ my ⟨added⟩ its")
