import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Limits
from nmt_tf.search.one_language import InOneLanguage
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.toy_models import toy_model


def test_each_row_is_searched_as_if_its_languages_foreign_tokens_were_banned_unless_its_source_has_them():
    model, limits = toy_model(encoder_layers=1, decoder_layers=1), Limits(tf.constant([4]), shortest=4)
    words, end = range(model.ids.end), model.ids.end
    foreign, sources = {0: words[::2], 1: words[1::2]}, [[0, 2, 3, end], [1, 2, 3, end]]
    both = limits._replace(longest=tf.constant([4, 4]))
    found = beam_search(InOneLanguage(model, foreign), tf.constant(sources), both, 2, 1.0)
    for row, source in enumerate(sources):
        banned = sorted(set(foreign[source[0]]) - set(source))
        alone = beam_search(model, tf.constant([source]), limits._replace(banned=banned), 2, 1.0)
        assert found.tokens_of().to_list()[row] == alone.tokens_of().to_list()[0]
        np.testing.assert_allclose(found.log_probs[row], alone.log_probs[0], atol=1e-4)


def test_a_token_is_foreign_until_the_languages_text_uses_it():
    texts = {"fr": ["visibilité mode"] * 5, "de": ["Sichtbarkeit mode"] * 5}
    vocabulary = learn_vocabulary(Pairs(texts["fr"], texts["de"]), 400).knowing_languages(texts)

    def foreign(own, language):
        return [own.target.all_pieces()[token] for token in own.foreign_tokens[language]]

    assert (foreign(vocabulary, "de"), foreign(vocabulary, "fr")) == (["▁visibilité"], ["▁Sichtbarkeit"])
    tuned = vocabulary.knowing_languages({"de": ["visibilité"]})
    assert (foreign(tuned, "de"), foreign(tuned, "fr")) == ([], ["▁Sichtbarkeit"])
