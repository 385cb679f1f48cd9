"""A small model in the Marian layout, with seeded weights, against a Marian written out in NumPy."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
import tensorflow as tf

from nmt_tf.models import load_model
from nmt_tf.translation.opening import find_model
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer
from tests.pretrained.seeded_models import WIDTH, learn, pieces_of, transformer_config, transformer_weights, write
from tests.pretrained.seeded_models import transformer_logits as marian_logits
from tests.servable import assert_servable
from tests.support import call_command, phrases, small_corpus_flags


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("marian"), phrases("train", 500)
    pieces = {"ß"}  # which is in neither SentencePiece model
    for side, lines in (("source", pairs.sources), ("target", pairs.targets)):
        (folder / f"{side}.spm").write_bytes(proto := learn(lines))
        pieces.update(sentencepiece.SentencePieceProcessor(model_proto=proto).id_to_piece(list(range(3, 120))))
    pieces = [
        "</s>",
        "<unk>",
        ">>deu<<",
        ">>eng<<",
        *sorted(pieces),
        *(f"▁filler{number}" for number in range(100)),
        "<pad>",
    ]
    config = transformer_config(model_type="marian", activation_function="swish")
    last = len(pieces) - 1
    config |= {"vocab_size": last + 1, "pad_token_id": last, "decoder_start_token_id": last, "eos_token_id": 0}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    (folder / "tokenizer_config.json").write_text('{"source_lang": "fra", "target_lang": "gmw"}')
    shapes = {"model.shared.weight": (last + 1, WIDTH), "final_logits_bias": (1, last + 1)}
    safetensors.numpy.save_file(transformer_weights(shapes), folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def converted(marian, tmp_path_factory):
    run = tmp_path_factory.mktemp("converted")
    assert call_command("convert", f"--model={marian}", f"--run_dir={run}", "--target_lang=en") == 0
    return run


def marian_ids(marian, prefix, text):
    numbers = json.loads((marian / "vocab.json").read_text())
    pieces = sentencepiece.SentencePieceProcessor(str(marian / "source.spm")).encode(text, out_type=str)
    return [numbers.get(piece, 1) for piece in (prefix, *pieces)]


def test_token_ids_follow_vocab_json_and_the_prefix(marian, converted):
    vocabulary = Vocabulary.load(converted / "vocabulary")
    texts = {"Où est le sac ?": ">>eng<<", ">>deu<< le ß, ßß et 北": ">>deu<<"}
    ids = Tokenizer(vocabulary.source, vocabulary.ids).encode_with_prefix(tf.constant(list(texts))).to_list()
    assert ids == [marian_ids(marian, prefix, text.removeprefix(prefix)) for text, prefix in texts.items()]


def test_logits_are_marians(marian, converted):
    model, weights = load_model(converted / "best.keras"), safetensors.numpy.load_file(marian / "model.safetensors")
    source, target = [5, 40, 77, 0], [model.ids.start, 9, 120]
    logits = model([np.array([[*source, model.ids.pad]]), np.array([target])])
    np.testing.assert_allclose(logits[0], marian_logits(weights, source, target), atol=1e-4)


@pytest.mark.slow
def test_the_export_translates_greedily_as_marian_with_a_prefix_for_each_sentence(marian, converted, tmp_path):
    weights, pieces = (
        safetensors.numpy.load_file(marian / "model.safetensors"),
        json.loads((marian / "vocab.json").read_text()),
    )

    def greedy(prefix, text):
        source, target = [*marian_ids(marian, prefix, text), 0], [len(pieces) - 1]
        for _ in range(6):
            target.append(4 + int(marian_logits(weights, source, target)[-1, 4:-1].argmax()))
        return " ".join("".join(list(pieces)[token] for token in target[1:]).replace("▁", " ").split())

    limits = ["--min_output_length=6", "--max_output_length=6"]
    assert call_command("export", f"--run_dir={converted}", f"--export_dir={tmp_path}", *limits) == 0
    model, first, second = find_model(tmp_path), "Où est le sac ?", "Je vois la gare."
    rows = model.call("greedy", {"text": [first, f">>deu<< {first}\n{second}", ">>xyz<< Oui."]})
    assert rows[0]["translation"] == greedy(">>eng<<", first)
    assert rows[1]["translation"] == f"{greedy('>>deu<<', first)}\n{greedy('>>deu<<', second)}"
    assert rows[0]["confidence"] != model.call("greedy", {"text": [f">>deu<< {first}"]})[0]["confidence"]
    assert "prefix" in rows[2]["error"] and ">>deu<< >>eng<<" in (tmp_path / "1/assets.extra/model_card.md").read_text()
    assert_servable(tmp_path / "1")


@pytest.mark.slow
def test_an_imported_model_is_fine_tuned_in_a_new_folder(converted, tmp_path, no_export, capsys):
    data, run = small_corpus_flags(tmp_path), tmp_path / "run"
    assert call_command("train", f"--run_dir={converted}", *data) == 1
    assert "--init_from" in capsys.readouterr().err
    flags = ["--target_lang=de", "--max_steps=20", "--learning_rate=0.02"]
    assert call_command("train", f"--run_dir={run}", f"--init_from={converted}", *data, *flags) == 0
    assert Vocabulary.load(run / "vocabulary").source.default_prefix == ">>deu<<"
    validation = phrases("valid", 8)
    before, after = (
        sum(
            row["log_prob"]
            for row in find_model(path).call("score", {"text": validation.sources, "translation": validation.targets})
        )
        for path in (converted, run)
    )
    assert after > 0.8 * before


def test_a_model_with_a_vocabulary_for_each_side_converts(marian, tmp_path):
    sides = [
        ["</s>", "<unk>", *pieces_of((marian / f"{side}.spm").read_bytes())[3:], *more, "<pad>"]
        for side, more in (("source", ["ß", "ð"]), ("target", []))
    ]
    sizes = dict(zip(("encoder", "decoder"), map(len, sides), strict=True))
    tables = {f"model.{side}.embed_tokens.weight": (size, WIDTH) for side, size in sizes.items()}
    weights = transformer_weights(tables | {"final_logits_bias": (1, sizes["decoder"])})
    last = sizes["decoder"] - 1
    config = json.loads((marian / "config.json").read_text()) | {"share_encoder_decoder_embeddings": False}
    config |= {"vocab_size": sizes["encoder"], "decoder_vocab_size": last + 1, "decoder_start_token_id": last}
    numbers = [{piece: number for number, piece in enumerate(side)} for side in sides]
    files = {"vocab": numbers[0], "target_vocab": numbers[1], "tokenizer_config": {"separate_vocabs": True}}
    folder = write(tmp_path / "model", weights, config=config, **files)
    for name in ("source.spm", "target.spm"):
        shutil.copy(marian / name, folder)
    assert call_command("convert", f"--model={folder}", f"--run_dir={tmp_path / 'run'}") == 0

    vocabulary, text = Vocabulary.load(tmp_path / "run/vocabulary"), "Où est le ß, le ð ?"
    ours = Tokenizer(vocabulary.source, vocabulary.ids).encode(tf.constant([text])).to_list()[0]
    theirs = [numbers[0][piece] for piece in vocabulary.source.processor().encode(text, out_type=str)]
    logits = load_model(tmp_path / "run/best.keras")(
        [np.array([[*ours, 0, vocabulary.ids.pad]]), np.array([[last, 9]])]
    )
    expected = tf.nn.log_softmax(marian_logits(weights, [*theirs, 0], [last, 9]))
    np.testing.assert_allclose(tf.nn.log_softmax(logits)[0, :, : last + 1], expected, atol=1e-4)
    assert vocabulary.target.all_pieces()[: last + 1] == tuple(sides[1])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("source.spm", None, "has no source.spm"),
        ("target.spm", b"version https://git-lfs", "not a SentencePiece model"),
        ("model.safetensors", b"\0" * 9, "damaged"),
        ("config.json", {"model_type": "bart"}, "is a bart model"),
        ("config.json", {"d_model": 32}, "shapes"),
        ("config.json", {"decoder_layers": 3}, "lacks"),
        ("config.json", {"decoder_ffn_dim": 5}, "decoder_ffn_dim=5"),
    ],
)
def test_a_model_that_cannot_be_converted_is_refused_and_leaves_nothing(marian, tmp_path, capsys, name, content, cause):
    file = shutil.copytree(marian, tmp_path / "model") / name
    if isinstance(content, dict):
        content = json.dumps(json.loads(file.read_text()) | content).encode()
    file.write_bytes(content) if content else file.unlink()
    assert call_command("convert", f"--model={file.parent}", f"--run_dir={tmp_path / 'run'}") == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()
