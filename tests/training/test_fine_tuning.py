import json
import shutil

import numpy as np

from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from tests.formats.test_reading import tmx
from tests.support import call_command, exporting_only, last_checkpoint, phrases, small_corpus_flags, snapshot


def test_fine_tuning_on_a_memory_learns_the_new_domain_and_reports_on_both(run_dir, tmp_path, capsys):
    old, run = shutil.copytree(run_dir, tmp_path / "old"), tmp_path / "run"
    units = [{"fr": f"Bon, <bpt/>{a}<ept/>", "en-GB": f"Very well, sir: {b}"} for a, b in phrases("train", 600)]
    (memory := tmp_path / "memory.tmx").write_text(
        tmx([*units, {"fr": "a " * 300, "en-GB": "b " * 300}]), encoding="utf-8"
    )
    flags = [f"--run_dir={run}", f"--train={memory}", f"--init_from={old}", "--old_share=0.5", "--max_steps=120"]
    assert call_command("train", *flags, "--width=64") == 1
    assert "contradicts --init_from" in capsys.readouterr().err

    with exporting_only("serving_default"):
        assert call_command("train", *flags, "--average_last=1", "--warmup_steps=10") == 0
    out, err = capsys.readouterr()
    assert "BLEU before" in out and "50% from phrasebook" in err and "Expected duration" in err
    assert snapshot(run / "vocabulary") == snapshot(old / "vocabulary")
    new_domain, old_domain = json.loads((run / "scores.json").read_text())["fine_tuning"]
    assert new_domain["bleu_after"] > new_domain["bleu_before"] + 10
    assert old_domain["bleu_before"] == json.loads((old / "scores.json").read_text())["export"]["bleu"]
    assert old_domain["bleu_after"] > 0.8 * old_domain["bleu_before"]
    assert json.loads((run / "dropped.jsonl").read_text().splitlines()[0])["reason"] == "over --max_length"
    assert "fine-tuned from: old\n" in (run / "export/1/assets.extra/model_card.md").read_text()


def test_a_fine_tuned_run_starts_from_the_old_weights_and_outlives_their_folder(run_dir, tmp_path, only_the_loop):
    old, run = shutil.copytree(run_dir, tmp_path / "old"), tmp_path / "run"
    flags = [*small_corpus_flags(tmp_path), "--learning_rate=1e-20", "--dropout=0.3", "--subword_sampling=0.1"]
    assert call_command("train", f"--run_dir={run}", f"--init_from={old}", *flags, "--max_steps=1") == 0
    selected = json.loads((old / "scores.json").read_text())["selected"]
    weights = load_model(old / f"{selected}.keras").named_weights()
    shutil.rmtree(old)
    assert call_command("train", f"--run_dir={run}", "--max_steps=2") == 0
    arrays, progress = last_checkpoint(run)
    assert progress["step"] == 2
    assert all(np.allclose(arrays[f"model/{name}"], weight, atol=1e-9) for name, weight in weights.items())


def test_the_selected_weights_are_a_mix_with_the_old_ones(run_dir, tmp_path, only_the_loop):
    run, flags = RunFolder(tmp_path / "run"), [*small_corpus_flags(tmp_path), "--max_steps=3", "--original_share=0.25"]
    assert call_command("train", f"--run_dir={run.path}", f"--init_from={run_dir}", *flags, "--average_last=1") == 0
    files = RunFolder(run_dir).trained_model_file(), run.model_file("best"), run.trained_model_file()
    for old, new, mixed in zip(*(load_model(file).get_weights() for file in files), strict=True):
        assert not np.array_equal(old, new)
        np.testing.assert_allclose(mixed, 0.25 * old + 0.75 * new, atol=1e-6)
