"""T5, MADLAD-400, M2M-100 and NLLB-200, with seeded weights: converted, fetched by name, and fine-tuned."""

import fnmatch
import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

import nmt_tf
from nmt_tf.models import load_model
from nmt_tf.pretrained.importing import Pretrained
from nmt_tf.runs.folder import RunFolder
from nmt_tf.search.common import Limits
from nmt_tf.search.sampling import greedy_search
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_end
from tests.pretrained import seeded_models
from tests.servable import assert_servable
from tests.support import call_command, last_checkpoint, phrases, without_export, write_lines

TEXT = "Où est le sac rouge de ma sœur, et où est la gare ?"


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return seeded_models.t5(tmp_path_factory.mktemp("t5") / "tiny-t5")[0]


def converted(folder, run):
    assert call_command("convert", f"--model={folder}", f"--run_dir={run}", "--source_lang=fr", "--target_lang=en") == 0
    vocabulary = Vocabulary.load(run / "vocabulary")
    tokens = Tokenizer(vocabulary.source, vocabulary.ids).encode(tf.constant([TEXT]))
    return load_model(run / "best.keras"), with_end(tokens, vocabulary.ids)


def assert_searches_as(model, source, logits_after, first_tokens):
    """Both the training graph and the search agree with `logits_after`, which is given the decoder's whole input."""
    never, expected = [model.ids.pad, model.ids.unknown, model.ids.start, model.ids.end], list(first_tokens)
    for _ in range(12):
        logits = logits_after(expected)
        expected.append(int(np.where(np.isin(np.arange(model.ids.size), never), -np.inf, logits[-1]).argmax()))
    skipped = len(first_tokens) - 1
    np.testing.assert_allclose(
        model([source.numpy(), np.array([expected[skipped:-1]])])[0], logits[skipped:], atol=1e-4
    )
    found = greedy_search(model, source, Limits(tf.constant([12]), shortest=12))
    assert found.tokens_of().to_list() == [expected[len(first_tokens) :]]


def test_a_t5_loses_its_signal_to_stop_at_113_tokens_when_it_is_imported_or_loaded(tmp_path):
    folder, weights = seeded_models.t5(tmp_path / "model")
    terms = weights["decoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
    terms[-1], expected = (48, -33), terms[[*range(len(terms) - 1), -2]]  # as in t5-small
    model = Pretrained.find(str(seeded_models.write(folder, weights))).between("fr", "en").model()
    np.testing.assert_array_equal(model.decoder_positions.table, expected)
    for layer in (model.encoder_positions, model.decoder_positions):
        layer.table.assign(terms)
    model.save(tmp_path / "earlier.keras")
    loaded = load_model(tmp_path / "earlier.keras")
    np.testing.assert_array_equal([loaded.encoder_positions.table, loaded.decoder_positions.table], [terms, expected])


@pytest.mark.parametrize(("is_madlad", "prompt"), [(False, "translate French to English: "), (True, "<2en> ")])
def test_a_t5_is_told_its_task_and_computes_as_the_paper_says(is_madlad, prompt, tmp_path):
    folder, weights = seeded_models.t5(tmp_path / "model", is_madlad)
    ids = [*sentencepiece.SentencePieceProcessor(str(folder / "spiece.model")).encode(prompt + TEXT), 1]
    assert_searches_as(*converted(folder, tmp_path / "run"), lambda t: seeded_models.t5_logits(weights, ids, t), [0])


@pytest.mark.parametrize(("is_nllb", "tokens"), [(False, ("__fr__", "__en__")), (True, ("fra_Latn", "eng_Latn"))])
def test_m2m_reads_its_source_language_and_is_forced_to_begin_with_the_targets(is_nllb, tokens, tmp_path):
    folder, weights, pieces = seeded_models.m2m(tmp_path / "model", is_nllb)
    cut = sentencepiece.SentencePieceProcessor(str(folder / "sentencepiece.bpe.model")).encode(TEXT, out_type=str)
    ids = [pieces.index(piece) if piece in pieces else 3 for piece in (tokens[0], *cut, "</s>")]
    assert_searches_as(
        *converted(folder, tmp_path / "run"),
        lambda target: seeded_models.transformer_logits(weights, ids, target, is_m2m=True),
        [2, pieces.index(tokens[1])],
    )


@pytest.mark.parametrize(
    ("target", "cause"), [("", "give --target_lang"), ("fr-Cyrl", "no token for"), ("de", "no token for")]
)
def test_a_language_that_the_model_lacks_is_refused(target, cause, tmp_path):
    folder = seeded_models.m2m(tmp_path / "model", is_nllb=True)[0]
    with pytest.raises(nmt_tf.UserError, match=cause):
        nmt_tf.Run(tmp_path / "run").convert(folder, source_lang="fr", target_lang=target)
    assert not (tmp_path / "run").exists()


def test_a_name_fetches_weights_only_once_the_model_is_known_to_be_usable(t5, tmp_path, monkeypatch):
    hub = shutil.copytree(t5, tmp_path / "hub")
    (hub / "pytorch_model.bin").touch()
    (cache := tmp_path / "cache").mkdir()

    def download(name, allow_patterns, revision):
        if name != "someone/t5":
            raise huggingface_hub.errors.LocalEntryNotFoundError("No connection.\nMore words.")
        for file in hub.iterdir():
            if any(fnmatch.fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, cache)
        return cache

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(nmt_tf.UserError, match="give --source_lang and --target_lang"):
        Pretrained.find("someone/t5").between("", "")
    assert not list(cache.glob("*.safetensors"))
    assert Pretrained.find("someone/t5").between("fr", "en").credit == ("someone/t5", "apache-2.0")
    assert {path.name for path in cache.iterdir()} == {path.name for path in t5.iterdir()}
    with pytest.raises(nmt_tf.UserError, match=r"could not be downloaded \(No connection\.\); check the name"):
        Pretrained.find("someone/other")


def test_a_missing_shard_is_named(t5, tmp_path):
    (shutil.copytree(t5, tmp_path / "model") / "model-00002-of-00002.safetensors").unlink()
    with pytest.raises(nmt_tf.UserError, match="has no model-00002-of-00002"):
        nmt_tf.Run(tmp_path / "run").convert(tmp_path / "model", source_lang="fr", target_lang="en")


@pytest.mark.slow
def test_one_command_fine_tunes_a_pretrained_model_and_it_resumes_without_the_original(t5, tmp_path):
    pairs = [*phrases("train", 10), *((f"Être {{name}} {n}", f"Ŋ {{name}} {n}") for n in range(100, 300))]
    train, valid = (
        write_lines(tmp_path / name, map("\t".join, own))
        for name, own in (("train.tsv", pairs), ("valid.tsv", [("Être %s 45", "Ŋ %s 45")]))
    )
    original, run = shutil.copytree(t5, tmp_path / "tiny-t5"), RunFolder(tmp_path / "run")
    flags = [f"--run_dir={run.path}", f"--init_from={original}", f"--train={train}", f"--valid={valid}"]
    flags += ["--source_lang=fr", "--target_lang=en", "--max_output_length=24", "--batch_tokens=256", "--shards=2"]
    assert call_command("train", *flags, "--max_steps=60", "--relative_rate", "--learning_rate=0.1") == 0

    translation = nmt_tf.load(run.export_dir).translate(["Être {who} 731"])[0]
    assert translation == "Ŋ {who} 731"  # the pretrained vocabulary has neither Ê nor Ŋ
    card = (run.export_dir / "1/assets.extra/model_card.md").read_text()
    assert "pretrained model: tiny-t5" in card and "its licence: apache-2.0" in card and str(tmp_path) not in card
    assert_servable(run.export_dir / "1")
    (old_table, old), (table, new) = (
        (
            load_model(each.model_file("best")).embedding.embeddings.numpy(),
            Vocabulary.load(each.vocabulary_dir).source.all_pieces(),
        )
        for each in (run.origin, run)
    )
    frozen = Vocabulary.load(run.vocabulary_dir).ids.added
    np.testing.assert_array_equal(table[frozen:], old_table[[old.index(piece) for piece in new[frozen:]]])

    shutil.rmtree(original)
    with without_export():
        assert call_command("train", *flags, "--max_steps=62") == 0
    assert last_checkpoint(run.path)[1]["step"] == 62


def test_a_converted_model_is_not_fine_tuned_on_other_languages(t5, tmp_path):
    nmt_tf.Run(tmp_path / "old").convert(t5, source_lang="fr", target_lang="de")
    assert json.loads((tmp_path / "old/config.json").read_text())["text_policy"] == "stand_ins"
    with pytest.raises(nmt_tf.UserError, match="is set to translate fr into de"):
        nmt_tf.Run(tmp_path / "new").train(init_from=tmp_path / "old", corpus="phrasebook", target_lang="en")
