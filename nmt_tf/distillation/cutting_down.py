"""The student of a pretrained teacher is that teacher, with fewer decoder layers (Shleifer and Rush 2020).

A student that starts from nothing never learns what pretraining gave. One that is cut down keeps the encoder as it is,
but its decoder must learn to write again, on general text too, or it can write only about its own field.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.config.options import rules_of
from nmt_tf.corpus import tatoeba
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.distillation.teacher import Teacher
from nmt_tf.errors import UserError, cause_of
from nmt_tf.formats.languages import primary_code

# More text teaches such a student more than better translations do, and general text is never short.
DISTILLATION_DEFAULTS = {"teacher_beam_size": 1, "splices": 0}
_LAYERS_KEPT, _FEWEST_LAYERS = 1 / 3, 3  # with two, t5-small garbles rare words even after an hour
_RATE = 0.006  # relative; higher than in fine-tuning, as the decoder starts far from where it must end
_FEWEST_OWN_PAIRS = 20_000
_OWN_MODEL = {"model", "preset", "vocab_size", "vocab_type", "text_policy", *rules_of(MODEL_CONFIGS.values())}


def can_be_cut_down(teacher: Teacher, given: Mapping[str, Any]) -> bool:
    """Unless `given` asks for another model."""
    shaping = given.keys() & _OWN_MODEL - {"decoder_layers", "dropout", "ssru"}
    return teacher.is_pretrained and not shaping and not given.get("ssru")


def cut_down_options(teacher: Teacher, given: Mapping[str, Any]) -> dict[str, Any]:
    old = teacher.config
    options = {**vars(old.architecture), **vars(old.model), "dropout": 0.0}
    layers = options["decoder_layers"]
    options["decoder_layers"] = max(1, round(_LAYERS_KEPT * layers), min(_FEWEST_LAYERS, layers // 2))
    options |= {"freeze_encoder": True, "original_share": 0.0}
    return options if "learning_rate" in given else options | {"relative_rate": True, "learning_rate": _RATE}


def general_text(teacher: Teacher, data_dir: str) -> list[str]:
    """For a teacher that is given no --text."""
    language = primary_code(teacher.config.data.direction[0])
    try:
        if language not in tatoeba.LANGUAGES:
            raise UserError(f"Tatoeba is read only in {', '.join(tatoeba.LANGUAGES)}", "give --text")
        return list(tatoeba.read_split("train", language, "fr" if language == "en" else "en", data_dir).sources)
    except UserError as error:
        raise UserError(
            f"the student of a pretrained model needs general text ({cause_of(error)})",
            "give everyday text, such as news, as --text",
        ) from None


def in_turns(texts: Iterable[Sequence[str]]) -> list[str]:
    """A line of each text in turn, so that a large text does not crowd out the others when time runs short."""
    lines = itertools.chain.from_iterable(itertools.zip_longest(*texts))
    return list(dict.fromkeys(filter(None, lines)))


def own_pairs(teacher: Teacher, general_lines: int) -> Pairs:
    """Of the text that the teacher was fine-tuned on. People's translations cost none of the teacher's time."""
    if not teacher.corpus:
        return Pairs([], [])
    return joined(teacher.corpus.sample(max(general_lines, _FEWEST_OWN_PAIRS)))
