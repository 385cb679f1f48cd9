import collections
import csv
import random
import re

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.analysis.inspected_run import InspectedRun
from nmt_tf.analysis.layer_attention import _layer_weights
from nmt_tf.analysis.pictures import heat_map, shaded_text, word_map
from nmt_tf.analysis.word_counts import size_effects
from nmt_tf.analysis.word_links import PairAttention, choose_rule
from nmt_tf.analysis.word_pooling import pooled
from nmt_tf.analysis.word_vectors import WordVectors
from nmt_tf.scoring.alignment import Gold
from nmt_tf.vocabulary.tokenizer import after_start
from tests.support import call_command, phrases, unpacked_run, write_lines
from tests.toy_models import BATCH, toy_model


@pytest.mark.parametrize(
    ("name", "layers", "heads"),
    [("transformer", 2, 2), ("rnn", 1, 1), ("convs2s", 2, 1), ("pervasive", 1, 1), ("transformer_lm", 2, 2)],
)
def test_traced_attention_is_each_steps_own(name, layers, heads):
    model, ids = toy_model(model=name), tf.TensorSpec([None, None], tf.int32)
    source = BATCH.source if model.config.attends else BATCH.target
    traced = tf.function(lambda *sides: _layer_weights(model, *sides), input_signature=[ids, ids], autograph=False)
    weights, encoded = traced(source, BATCH.target).numpy(), model.encode(tf.constant(source))
    assert weights.shape == (5, layers, heads, 6, source.shape[1])
    np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)
    state = model.initial_state(encoded, 1)
    for position in range(3):
        step = model.step(
            after_start(BATCH.target, model.ids)[:, position, None], tf.constant(position), state, encoded
        )
        state, last = step.state, step.layer_attention[-1][:, -1] if step.layer_attention else step.attention
        np.testing.assert_allclose(weights[:, -1, -1, position, : last.shape[-1]], last[:, 0], atol=1e-5)


def test_markup_in_a_sentence_stays_text(run_dir, tmp_path):
    page = tmp_path / "page.html"
    flags = f"--model={run_dir}", "--text=<script>a()</script> 北 نعم", "--translation=Where is it?", f"--output={page}"
    assert call_command("analyze", "attention", *flags) == 0
    markup = page.read_text(encoding="utf-8")
    assert markup.count('<table class="heat">') == 5 and "<script" not in markup
    assert "&lt;script&gt;a()&lt;/script&gt;" in markup and "<span>北</span>" in markup and "<span>م</span>" in markup


def test_no_picture_lets_a_label_be_markup():
    labels, values = ["<script>"] * 2, np.eye(2)
    drawn = heat_map(values, labels, labels) + word_map(values, labels) + shaded_text(labels, values[0])
    assert drawn.count("&lt;script&gt;") == 8 and "<script" not in drawn


def test_words_get_the_tokens_that_training_gives_them(run_dir):
    inspected, texts = InspectedRun(str(run_dir)), [*phrases("test", 20).sources, "", "a <b> 北京"]
    *sentences, last = inspected.tokens(texts, "source", "")
    assert [each.ids.tolist() for each in sentences] == inspected.vocabulary.source.processor().encode(texts[:-1])
    assert set(last.words) == {0, 2} and last.word_count == 3 and "".join(last.spellings) == " a ⟨word 1⟩"


@pytest.mark.slow
@pytest.mark.parametrize("more", [(), ("pool_",)])
def test_alignment_follows_the_french_adjective_behind_its_noun(tmp_path, capsys, more):
    run_dir = unpacked_run("format_2", tmp_path)
    nouns, colours = {"valise": "suitcase", "carte": "map", "voiture": "car"}, {"rouge": "red", "verte": "green"}
    pairs = [(f"Où est la {n} {c} ?", f"Where is the {colours[c]} {nouns[n]}?") for n in nouns for c in colours]
    texts = {"source": [*(s for s, _ in pairs), ""], "target": [*(t for _, t in pairs), "Yes."]}
    texts["gold"] = ["0p0 1p1 0p1 1p0 2p2 3-4 4-3 5p4"] * len(pairs) + [""]
    texts |= {f"dev_{name}": lines[:2] for name, lines in texts.items()}
    flags = [f"--{name}={write_lines(tmp_path / name, lines)}" for name, lines in texts.items()]
    flags += [f"--{prefix}{name}={tmp_path / name}" for prefix in more for name in ("source", "target")]
    assert call_command("analyze", "align", f"--model={run_dir}", *flags) == 0
    printed = capsys.readouterr()
    *lines, empty = printed.out.splitlines()
    assert not empty and all("4-3" in line.split() for line in lines)
    attention, diagonal = map(float, re.findall(r"^(?:attention|diagonal) +([\d.]+)", printed.err, re.MULTILINE))
    assert attention < diagonal


def test_other_pairs_overrule_attention_that_strays_in_both_directions(tmp_path, capsys, monkeypatch):
    def planted(inspected, source, target):
        for read, written in zip(source.lines, target.lines, strict=True):
            is_same = np.equal.outer(written.lower().split(), read.lower().split())
            weights = np.where(is_same, 0.4, 0.5 if "c" in read + written else 0.1)
            yield np.broadcast_to(weights, (2, 1, *weights.shape))

    monkeypatch.setattr("nmt_tf.analysis.alignment.word_attention", planted)
    monkeypatch.setattr("nmt_tf.analysis.alignment._runs", lambda _: ["forward", "reverse"])
    texts = {"source": ["a b c"], "target": ["B A"], "pool_source": ["a b"] * 20, "pool_target": ["A B"] * 20}
    files = [f"--{name}={write_lines(tmp_path / name, lines)}" for name, lines in texts.items()]
    for flags, links in ((files[:2], "0-0 1-1\n"), (files, "0-1 1-0\n")):
        assert (
            call_command("analyze", "align", "--model=a", "--reverse_model=b", "--symmetrize=intersection", *flags) == 0
        )
        assert capsys.readouterr().out == links


def test_pooling_is_em_as_plain_loops_do_it():
    rng = np.random.default_rng(0)
    writes, reads = ([list(rng.choice(list("abcd"), rng.integers(0, 5))) for _ in range(30)] for _ in range(2))
    attention = [rng.random((len(written), len(read))) for written, read in zip(writes, reads, strict=True)]
    table = collections.defaultdict(lambda: 1.0)
    for _ in range(5):
        counts, totals, expected = collections.Counter(), collections.Counter(), []
        for weights, written, read in zip(attention, writes, reads, strict=True):
            for row, word in zip(weights + 1e-3, written, strict=True):
                joint = row * [table[word, other] for other in read]
                for other, share in zip(read, joint / joint.sum(), strict=True):
                    counts[word, other] += share
                    totals[other] += share
                    expected.append(share)
        table = {pair: count / totals[pair[1]] for pair, count in counts.items()}
    found = pooled(attention, list(map(" ".join, writes)), list(map(" ".join, reads)))
    assert [weights.shape for weights in found] == [weights.shape for weights in attention]
    np.testing.assert_allclose(np.concatenate([weights.ravel() for weights in found]), expected)


def test_the_rule_is_chosen_by_the_gold_links_unless_fixed():
    forward, reverse = np.random.default_rng(0).random((2, 2, 3, 6, 6)) / 4
    forward[1, 2] = reverse[1, 2] = np.eye(6)[::-1]
    links = {(n, 5 - n) for n in range(6)}
    views, gold = [PairAttention(forward, reverse)], [Gold(links, links)]
    rule = choose_rule(views, gold, 3, {})
    assert (rule.layer, rule.shift, rule.links(views[0])) == (3, True, links)
    assert choose_rule(views, gold, 3, {"layer": 1}).layer == 1


def test_analogies_are_found_where_they_were_planted():
    rng = np.random.default_rng(0)
    stems, plural = rng.normal(size=(20, 64)), rng.normal(size=64)
    vectors = WordVectors([f"{kind}{n}" for kind in "ab" for n in range(20)], np.concatenate([stems, stems + plural]))
    assert vectors.nearest(vectors.rows(["b0", "a1"]), vectors.rows(["a0"]), 1)[0][0] == "b1"
    questions = [["A0", "b0", "a1", "B1"], ["a2", "b2", "a3", "b4"], ["a0", "b0", "a1", "absent"]]
    assert vectors.answer(questions) == (2, 1)


def test_tokens_inside_words_are_found_and_plotted_where_few_begin_one():
    vectors = WordVectors(["##北京", "##.", "किताब", "##a"], np.eye(4))
    assert vectors.rows(["北京"]) == [0] and vectors.first_words(2) == ["किताब", "##北京"]


def test_other_tools_get_the_models_own_vectors(run_dir, tmp_path):
    from tensorboard.plugins.projector.projector_plugin import _read_tensor_tsv_file

    flags = f"--model={run_dir}", f"--word2vec={tmp_path / 'vectors'}", f"--projector={tmp_path / 'projector'}"
    assert call_command("analyze", "embeddings", *flags) == 0
    head, *rows = (line.split(" ") for line in (tmp_path / "vectors").read_text().splitlines())
    inspected, labels = InspectedRun(str(run_dir)), (tmp_path / "projector" / "labels.tsv").read_text().splitlines()
    expected = inspected.model.embedding.embeddings.numpy()[inspected.pieces.index("▁the")]
    assert head == [str(len(rows)), "48"] and labels == [row[0] for row in rows]
    for table in ([row[1:] for row in rows], _read_tensor_tsv_file(str(tmp_path / "projector" / "vectors.tsv"))):
        np.testing.assert_allclose(np.array(table, float)[labels.index("the")], expected, rtol=1e-5)


def test_coverage_is_of_lines_that_the_vocabulary_did_not_see():
    (effect,) = size_effects(["aa bb"] * 9 + ["aa bb aa cc"], [300])
    assert (effect.coverage, effect.whole, effect.length) == (0.75, 0.75, 6)


@pytest.mark.slow
def test_the_words_of_a_synthetic_language_are_discovered_without_its_spaces(tmp_path, capsys):
    words, rng = {"=sun": "kalomi", "dog": "bu", "a": "tesher", "mountain": "niv", "we": "pogad"}, random.Random(0)
    translations = [rng.sample(list(words), rng.randint(2, 4)) for _ in range(300)]
    text = write_lines(tmp_path / "text", [*(" ".join(map(words.get, line)) for line in translations), ""])
    translation = write_lines(tmp_path / "translation", [*map(" ".join, translations), ""])
    flags = f"--text={text}", f"--gold={text}", f"--translation={translation}", f"--output_dir={tmp_path / 'found'}"
    assert call_command("analyze", "segment", *flags, "--runs=1", "--steps=150") == 0
    found, even = map(float, re.findall(r"boundaries .* ([\d.]+)", capsys.readouterr().out))
    assert found > even + 20
    assert (tmp_path / "found" / "segmented.txt").read_text().replace(" ", "") == text.read_text().replace(" ", "")
    trained_on = (tmp_path / "found" / "runs" / "train_target.txt").read_text()
    assert trained_on.splitlines() == [" ".join(line.replace(" ", "")) for line in text.read_text().splitlines()[:-1]]
    with (tmp_path / "found" / "lexicon.tsv").open() as stream:
        assert {row["translation"] for row in csv.DictReader(stream, dialect="excel-tab")} == {"'=sun", *[*words][1:]}
    assert call_command("analyze", "segment", *flags, f"--gold={tmp_path / 'found' / 'segmented.txt'}") == 1
    assert "would be replaced" in capsys.readouterr().err
