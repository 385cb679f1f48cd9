import numpy as np
import pytest

from nmt_tf.training.transfer import shrink_into
from tests.toy_models import BATCH, new_model, toy_model


def test_a_deeper_encoder_starts_by_computing_what_the_teachers_does():
    teacher = toy_model()
    student = new_model(teacher.ids, encoder_layers=5)
    shrink_into(teacher, student)
    np.testing.assert_allclose(student(list(BATCH)), teacher(list(BATCH)), atol=1e-5)


@pytest.mark.parametrize(("model", "own", "kept"), [("transformer", {"ssru": True}, [0, 5]), ("t5", {}, [0, 2, 4])])
def test_a_shallower_decoder_takes_layers_spread_over_the_teachers(model, own, kept):
    teacher = toy_model(model=model, decoder_layers=6)
    student = new_model(teacher.ids, model=model, decoder_layers=len(kept), **own)
    shrink_into(teacher, student)
    for ours, number in zip(student.decoder, kept, strict=True):
        theirs = teacher.decoder[number]
        np.testing.assert_array_equal(ours.cross_attention.query.kernel, theirs.cross_attention.query.kernel)


def test_a_student_of_another_width_keeps_its_own_weights():
    teacher = toy_model()
    student = new_model(teacher.ids, width=8, encoder_layers=3)
    before = student.get_weights()
    shrink_into(teacher, student)
    assert all(map(np.array_equal, student.get_weights(), before))
