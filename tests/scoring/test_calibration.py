import numpy as np
import pytest

from nmt_tf.scoring.calibration import Calibration, least_confidence


@pytest.mark.parametrize("bad", [5, 20, 60])
def test_as_many_validation_sentences_fall_below_the_cut_as_are_bad(bad):
    references, confidences = ["a red bag is here"] * 100, np.linspace(0.2, 0.9, 100)
    cut = least_confidence(references, ["zzz"] * bad + references[bad:], references, confidences)
    assert (confidences < cut).sum() == pytest.approx(bad, abs=1)


def test_half_of_the_bad_sentences_fall_below_the_cut_even_if_the_model_is_sure_of_them():
    references, confidences = ["a red bag is here"] * 200, np.linspace(0.2, 0.9, 200)
    is_bad = np.arange(200) % 5 == 0
    cut = least_confidence(references, np.where(is_bad, "zzz", references).tolist(), references, confidences)
    assert (confidences[is_bad] < cut).mean() == 0.5


def test_a_model_without_enough_figures_has_the_fixed_cut_and_forced_terms():
    assert least_confidence(["a b c"], ["x"], ["y"], [0.9]) == 0.5
    assert Calibration.of({"bleu": 30.0}) == (0.5, False)
