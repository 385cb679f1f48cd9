"""What an export without a memory gives away of its training text."""

import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.text.policy import SLOTS
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.support import phrases, snapshot
from tests.text.stages import stages_for


def test_the_tables_of_an_export_hold_no_word_that_occurs_once(tmp_path):
    secret = Pairs(["Le code est zqxjvkw ou Wyvernquux."], ["The code is zqxjvkw or Wyvernquux."])
    corpus = joined([phrases("train", 50), secret])
    policy, module = SLOTS.learned(corpus, ("fr", "en"), has_memory=False), tf.Module()
    assert "zqxjvkw" in policy.words.usual
    stages = stages_for(policy, learn_vocabulary(corpus, 8000, reserved=policy.reserved_pieces))
    module.tables = stages.tables
    tf.saved_model.save(module, str(tmp_path))
    content = b"".join(snapshot(tmp_path).values())
    assert b"cherche" in content and not any(part in content for part in (b"zqxj", b"jvkw", b"yvern", b"quux"))
