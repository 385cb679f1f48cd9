"""The converted model, run by CTranslate2 itself."""

import dataclasses

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

from nmt_tf.models import build_model
from nmt_tf.search.forced import force
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.support import call_command, phrases
from tests.toy_models import VARIANTS, toy_config

ctranslate2 = pytest.importorskip("ctranslate2")
_VARIANTS = ("transformer-post-norm", "transformer-prefixes", "t5", "t5-gated")


@pytest.mark.parametrize("options", [{"activation": "gelu"}, *(VARIANTS[name] for name in _VARIANTS)])
def test_it_gives_our_log_probabilities(options, tmp_path):
    from nmt_tf.export.ctranslate2_export import task_tokens, write_ctranslate2

    pairs, rng = phrases("train", 200), np.random.default_rng(0)
    vocabulary, options = learn_vocabulary(pairs, 400), dict(options)
    prefixes = {name: [300 + n for n in options.pop(name, ())] for name in ("source_prefix", "target_prefix")}
    vocabulary = dataclasses.replace(vocabulary, ids=dataclasses.replace(vocabulary.ids, **prefixes))
    model, processor = build_model(toy_config(**options), vocabulary.ids), vocabulary.source.processor()
    for weight in model.trainable_variables:
        weight.assign_add(rng.normal(0, 0.1, weight.shape).astype("float32"))
    write_ctranslate2(model, vocabulary, "float32", tmp_path / "model")
    sides, task = (pairs.sources[0], pairs.targets[0]), list(task_tokens(vocabulary).values())
    theirs = ctranslate2.Translator(str(tmp_path / "model")).score_batch(
        *([prefix + processor.encode(s, out_type=str)] for s, prefix in zip(sides, task, strict=True))
    )
    ours = force(model, *(tf.constant([[*processor.encode(side), vocabulary.ids.end]]) for side in sides))
    np.testing.assert_allclose(theirs[0].log_probs[len(task[1]) :], ours.log_probs[0], atol=1e-4)


def test_the_command_writes_an_int8_model_that_translates(run_dir, export, tmp_path, capsys):
    flags = f"--run_dir={run_dir}", "--format=ctranslate2"
    assert call_command("export", *flags, f"--export_dir={tmp_path}", "--quantization=int8") == 0
    translator, pairs = ctranslate2.Translator(str(tmp_path / "1")), phrases("test", 50)
    source, target = (sentencepiece.SentencePieceProcessor(str(tmp_path / f"1/{s}.spm")) for s in ("source", "target"))
    results = translator.translate_batch(source.encode(pairs.sources, out_type=str))
    assert translator.compute_type.startswith("int8")
    assert sum(target.decode(r.hypotheses[0]) == text for r, text in zip(results, pairs.targets, strict=True)) >= 40

    refused = {
        "holds saved_model exports": ("export", *flags, f"--export_dir={export.parent}"),
        "holds ctranslate2 exports": ("export", flags[0], f"--export_dir={tmp_path}"),
        "--beam_size does not apply": ("export", *flags, "--beam_size=2"),
        "--quantization does not apply": ("export", flags[0], "--quantization=int8"),
        "CTranslate2's own library": ("translate", f"--model={tmp_path}"),
    }
    for message, command in refused.items():
        assert call_command(*command) == 1
        assert message in capsys.readouterr().err
