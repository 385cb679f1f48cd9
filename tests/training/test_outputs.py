"""What a run leaves behind."""

import json
import re

import lxml.html
import numpy as np
import pytest
import sacrebleu
from tensorboard.plugin_util import markdown_to_safe_html
from tensorboard.plugins.hparams import metadata

import nmt_tf
from nmt_tf.graph.attention_maps import AttentionMap
from nmt_tf.models import load_model
from nmt_tf.training.summaries import attention_table
from nmt_tf.vocabulary.subwords import Vocabulary
from tests.support import phrases, read_events, read_scalars


@pytest.fixture(scope="module")
def scores(run_dir):
    return json.loads((run_dir / "scores.json").read_text())


def test_the_command_ends_with_samples_bleu_and_next_steps(trained, export, scores):
    _, result = trained
    assert scores["export"]["bleu"] > 50
    for expected in (phrases("test").sources[0], f"BLEU {scores['export']['bleu']:6.2f}", f"--model={export}"):
        assert expected in result.stdout


def test_stderr_has_our_progress_and_nothing_of_tensorflows(trained):
    lines = [line for line in trained[1].stderr.splitlines() if line.strip() and not line.endswith("...")]
    assert [line.split()[0] for line in lines if not line.startswith(("step ", " "))] == [
        *(
            "Audit",
            "Pairs:",
            "Chosen",
            "Batches:",
            "Model:",
            "Device:",
            "Expected",
            "Profiled",
            "Average",
            "Using",
            "Reached",
        )
    ]
    assert "% padding" in trained[1].stderr and "Loading TensorFlow..." in trained[1].stderr
    assert any(" left" in line for line in lines)


def test_validation_is_sacrebleu_on_raw_text(run_dir, scores):
    valid = phrases("valid")
    translations = nmt_tf.load(run_dir, beam_size=1).translate(valid.sources)
    bleu = sacrebleu.corpus_bleu(translations, [valid.targets]).score
    assert bleu == pytest.approx(scores[scores["selected"]]["bleu"])
    assert bleu == pytest.approx(max(row["bleu"] for row in [scores["averaged"], *scores["validations"]]))


def test_averaged_weights_are_the_mean_of_the_last_validations(run_dir):
    kept = [dict(np.load(run_dir / "checkpoints" / f"weights-{step:010d}.npz")) for step in (300, 400)]
    for name, weight in load_model(run_dir / "averaged.keras").named_weights().items():
        first, second = (arrays[f"model/{name}"] for arrays in kept)
        np.testing.assert_allclose(weight.numpy(), (first + second) / 2, atol=1e-7)


def test_tensorboard_has_the_curves(run_dir, scores):
    loss, rate = read_scalars(run_dir, "train/loss"), read_scalars(run_dir, "train/learning_rate")
    assert loss[400] < loss[10] / 2
    assert (rate[20], rate[40]) == pytest.approx((0.0075, 0.015))
    assert min(read_scalars(run_dir, "train/tokens_per_second").values()) > 0
    for name in ("bleu", "chrf"):
        expected = {row["step"]: row[name] for row in scores["validations"]}
        assert read_scalars(run_dir, f"validation/whole_set/{name}") == pytest.approx(expected)


def test_both_runs_have_a_point_for_each_tenth_and_only_validations_count(run_dir, scores):
    steps = sorted({*range(40, 401, 40), 100, 300})
    for run in ("train", "validation"):
        perplexity, bleu = (read_scalars(run_dir, f"{run}/{name}") for name in ("perplexity", "bleu"))
        assert list(perplexity) == list(bleu) == steps
        assert perplexity[400] < perplexity[40] / 2 and bleu[400] > bleu[40] + 20
    losses = [read_scalars(run_dir, f"{run}/loss")[400] for run in ("train", "validation")]
    assert losses[1] == pytest.approx(losses[0], rel=0.3)
    assert [row["step"] for row in scores["validations"]] == [100, 200, 300, 400]


def test_the_projector_has_the_selected_embeddings_and_the_profile_has_the_gradients_ops(run_dir, scores):
    folder = run_dir / "tensorboard" / "validation"
    labels, vectors = (folder / "labels.tsv").read_text().splitlines(), np.loadtxt(folder / "vectors.tsv")
    table = load_model(run_dir / f"{scores['selected']}.keras").embedding.embeddings.numpy()
    token = Vocabulary.load(run_dir / "vocabulary").target.processor().piece_to_id("▁the")
    np.testing.assert_allclose(vectors[labels.index("the")], table[token], rtol=1e-5)
    (profile,) = run_dir.glob("tensorboard/train/plugins/profile/*/*.xplane.pb")
    assert re.search(rb"gradient_tape/[\w/]*decoder_1", profile.read_bytes())


def test_attention_keeps_its_tokens_as_text_in_tensorboards_page():
    source, target = ["<img src=x>", "猫", "*a*|"], ["قط", "`b`"]
    table = attention_table(AttentionMap(source, target, np.array([[0, 1, 0], [0.5, 0.2, 0.3]])))
    rows = lxml.html.fromstring(markdown_to_safe_html(table)).iter("tr")
    cells = [[cell.text_content() for cell in row] for row in rows]
    assert cells == [["", *source], ["قط", "", "███", ""], ["`b`", "▓▓▓", "░░░", "▒▒▒"]]


def test_tensorboard_has_translations_attention_and_hyperparameters(run_dir):
    events = read_events(run_dir)
    assert phrases("valid").sources[0] in events["validation/translations"][400].tensor.string_val[0].decode()
    header = lxml.html.fromstring(events["validation/attention/1"][400].tensor.string_val[0].decode()).find("tr")
    assert header.text_content().replace("▁", " ").strip() == phrases("valid").sources[0] + "</s>"
    content = events[f"validation/{metadata.SESSION_START_INFO_TAG}"][0].metadata.plugin_data.content
    assert metadata.parse_session_start_info_plugin_data(content).hparams["width"].number_value == 48
