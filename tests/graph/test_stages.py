"""The text stages around a stand-in decoder, which copies its source. No model is involved."""

import pytest
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.signatures import TranslationModule
from nmt_tf.graph.stages import TextStages
from nmt_tf.scoring.calibration import Calibration
from nmt_tf.search.groups import Found
from nmt_tf.search.links import Links
from nmt_tf.tensors import row_lengths, starts, value_rows
from nmt_tf.text import normalizing, ops
from nmt_tf.text.policy import SLOTS, STAND_INS, STRIP_SPANS
from nmt_tf.translation.model import rows_of
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.support import Signatures, phrases

CORPUS = phrases("train", 300)
TEXTS = [
    "Où est <b>la <i>valise</i></b> de {name} ?",
    "  Je cherche %s dans 12 sacs.\r\n\r\nVoir https://a.org/b, vite.\n",
    "",
    "{a}",
]
NEEDS_EVERY_STAGE = [
    "Où est <b>la valise</b> de {name}, %s et Paris ? It can't be caf&eacute; à 9 pm, 1 ou 1,250.5 km. "
    + "le sac " * 80,
    "{n, plural, one {# sac} other {# sacs}}",
    "_OUVRIR LE SAC",
]


class CopyingDecoder:
    attends, compiled, variables = True, None, ()

    def best(self, sources, wanted, n_best):
        lengths = row_lengths(sources.tokens)
        kept = tf.tile(tf.where(wanted, lengths, 0)[:, None], [1, n_best])
        return Found(
            tf.tile(sources.tokens.values[:, None], [1, n_best]), starts(lengths), kept, tf.zeros_like(kept, tf.float32)
        )

    def link(self, sources, wanted, targets):
        lengths = row_lengths(targets)
        places = (tf.range(tf.size(targets.values)) - tf.gather(starts(lengths), value_rows(targets)))[:, None]
        ones = tf.ones_like(places, tf.float32)
        return Links(tf.zeros_like(lengths, tf.float32), places, ones, 0 * ones[:, 0])


def stages_of(policy, built_in):
    policy = policy.learned(CORPUS, ("fr", "en"), has_memory=True)
    return TextStages(policy, learn_vocabulary(CORPUS, 500, reserved=policy.reserved_pieces), SearchConfig(), built_in)


@pytest.mark.parametrize("policy", [SLOTS, STAND_INS, STRIP_SPANS], ids=lambda policy: policy.name)
def test_another_engine_can_run_between_the_stages(policy):
    stages, decoder = stages_of(policy, BuiltIn()), CopyingDecoder()
    reading = stages.read(tf.constant(TEXTS))
    completed = stages.complete(reading.document, decoder.best(reading.sources, reading.needs_search, 1).tokens_of())
    links = decoder.link(reading.sources, completed.needs_links, completed.tokens)
    written = stages.write(reading.document, reading.ready, completed, links).written
    assert [text.decode() for text in written.translation.numpy()] == TEXTS
    assert not written.was_completed.numpy().any()


@pytest.mark.parametrize("policy", [SLOTS, STAND_INS], ids=lambda policy: policy.name)
def test_skipping_a_stage_changes_nothing(policy, monkeypatch):
    stages = stages_of(policy, BuiltIn(calibration=Calibration(takes_up_terms=True)))
    signature = TranslationModule(stages, CopyingDecoder(), SearchConfig()).signature_functions()["with_glossary"]

    def rows(texts, glossaries):
        outputs = signature.python_function(tf.constant(texts), tf.constant(glossaries))
        return rows_of({name: column.numpy() for name, column in outputs.items()})

    texts = ["je cherche le sac", "Il est la.  Le sac d''or", "Dr. Who a %s sacs", "Un e\u0301te\u0301。2 &Sacs"]
    alone = [rows([text], [""])[0] for text in texts]
    for module in (ops, normalizing):  # so that no string is spared a rewriting
        monkeypatch.setattr(module, "holds", lambda text, _: tf.ones_like(text, tf.bool))
    glossary = "Paris\t\nvalise\tcase" if policy.has_slots else ""  # this decoder cannot force terms
    together = rows([*NEEDS_EVERY_STAGE, *texts], [glossary] * len(NEEDS_EVERY_STAGE) + [""] * len(texts))
    assert together[-len(texts) :] == alone and not any(row["error"] for row in together)


def test_a_signature_takes_what_it_can_from_the_memory_and_the_rest_from_its_decoder():
    memory = Pairs(["Je cherche %s dans la valise rouge."], ["I seek %s in the red case."])
    module = TranslationModule(stages_of(SLOTS, BuiltIn(memory=memory)), CopyingDecoder(), SearchConfig())
    texts = [memory.sources[0], "Je cherche {this} dans la valise rouge. Où est le sac ?", "Où est le sac ?"]
    rows = Signatures(module.signature_functions()).call("serving_default", {"text": texts})
    expected = [memory.targets[0], "I seek {this} in the red case. Où est le sac ?", texts[2]]
    assert [row["translation"] for row in rows] == expected
    assert rows[0]["match"] == 1 > rows[1]["match"] > rows[2]["match"] == 0
    assert [row["warnings"] for row in rows] == ["", "", "not translated"]
