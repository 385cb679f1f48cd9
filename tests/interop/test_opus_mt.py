"""A small model in the Marian layout, with seeded weights, against a Marian written out in NumPy."""

import io
import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
import tensorflow as tf

from nmt_tf.interop.opus_mt import OpusModel
from nmt_tf.models import load_model
from nmt_tf.serving.stored_model import StoredModel
from nmt_tf.text.tokenizer import Tokenizer
from nmt_tf.text.vocabulary import Vocabulary
from tests.servable import assert_servable
from tests.support import call_command, phrases, small_corpus_flags

WIDTH, HEADS, LAYERS = 16, 2, 2


def learn(lines):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=(model := io.BytesIO()), vocab_size=120, minloglevel=3
    )
    return model.getvalue()


def seeded_weights(size):
    shapes = {"model.shared.weight": (size, WIDTH), "final_logits_bias": (1, size)}
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        layers = {f"{name}.{part}_proj": (WIDTH, WIDTH) for name in attentions for part in ("q", "k", "v", "out")}
        layers |= {f"{name}_layer_norm": (WIDTH,) for name in (*attentions, "final")}
        for name, shape in (layers | {"fc1": (24, WIDTH), "fc2": (WIDTH, 24)}).items():
            for prefix in (f"model.{side}.layers.{number}.{name}" for number in range(LAYERS)):
                shapes |= {f"{prefix}.weight": shape, f"{prefix}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    return {name: rng.normal("norm.weight" in name, 0.3, shape).astype(np.float16) for name, shape in shapes.items()}


def marian_logits(weights, source, target):
    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}_layer_norm.weight"] + weights[f"{name}_layer_norm.bias"]

    def attend(x, memory, name, mask=1):
        q, k, v = (
            np.split(linear(y, f"{name}.{p}_proj"), HEADS, 1) for y, p in ((x, "q"), (memory, "k"), (memory, "v"))
        )
        odds = [np.exp(a @ b.T / np.sqrt(WIDTH / HEADS)) * mask for a, b in zip(q, k, strict=True)]
        context = np.hstack([own / own.sum(1, keepdims=True) @ values for own, values in zip(odds, v, strict=True)])
        return norm(x + linear(context, f"{name}.out_proj"), name)

    def stack(side, ids, memory=None):
        angles = np.arange(len(ids))[:, None] / 10_000 ** (np.arange(0, WIDTH, 2) / WIDTH)
        x = table[ids] * np.sqrt(WIDTH) + np.hstack([np.sin(angles), np.cos(angles)])
        for name in (f"model.{side}.layers.{number}" for number in range(LAYERS)):
            x = attend(x, x, f"{name}.self_attn", 1 if memory is None else np.tri(len(ids)))
            x = x if memory is None else attend(x, memory, f"{name}.encoder_attn")
            inner = linear(x, f"{name}.fc1")
            x = norm(x + linear(inner / (1 + np.exp(-inner)), f"{name}.fc2"), f"{name}.final")
        return x

    table = weights["model.shared.weight"].astype(float)
    return stack("decoder", target, stack("encoder", source)) @ table.T + weights["final_logits_bias"]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("marian"), phrases("train", 500)
    pieces = {">>eng<<", ">>deu<<", "ß"}  # the last is in neither SentencePiece model
    for side, lines in (("source", pairs.sources), ("target", pairs.targets)):
        (folder / f"{side}.spm").write_bytes(proto := learn(lines))
        pieces.update(sentencepiece.SentencePieceProcessor(model_proto=proto).id_to_piece(list(range(3, 120))))
    pieces = ["</s>", "<unk>", *sorted(pieces), *(f"▁filler{number}" for number in range(100)), "<pad>"]
    config = {"model_type": "marian", "d_model": WIDTH, "activation_function": "swish", "scale_embedding": True}
    for side in ("encoder", "decoder"):
        config |= {f"{side}_layers": LAYERS, f"{side}_attention_heads": HEADS, f"{side}_ffn_dim": 24}
    last = len(pieces) - 1
    config |= {"vocab_size": last + 1, "pad_token_id": last, "decoder_start_token_id": last, "eos_token_id": 0}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    (folder / "tokenizer_config.json").write_text('{"source_lang": "fra", "target_lang": "gmw"}')
    safetensors.numpy.save_file(seeded_weights(len(pieces)), folder / "model.safetensors")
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
            target.append(2 + int(marian_logits(weights, source, target)[-1, 2:-1].argmax()))
        return " ".join("".join(list(pieces)[token] for token in target[1:]).replace("▁", " ").split())

    limits = ["--min_output_length=6", "--max_output_length=6"]
    assert call_command("export", f"--run_dir={converted}", f"--export_dir={tmp_path}", *limits) == 0
    model, first, second = StoredModel.find(tmp_path, {}).load(), "Où est le sac ?", "Je vois la gare."
    rows = model.call("greedy", text=[first, f">>deu<< {first}\n{second}", ">>xyz<< Oui."])
    assert rows[0]["translation"] == greedy(">>eng<<", first)
    assert rows[1]["translation"] == f"{greedy('>>deu<<', first)}\n{greedy('>>deu<<', second)}"
    assert rows[0]["confidence"] != model.call("greedy", text=[f">>deu<< {first}"])[0]["confidence"]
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
            for row in StoredModel.find(path, {})
            .load()
            .call("score", text=validation.sources, translation=validation.targets)
        )
        for path in (converted, run)
    )
    assert after > 0.8 * before


def test_a_name_downloads_only_the_files_that_are_needed(marian, monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file, **_: asked.append(file) or marian / file)
    assert OpusModel.find("someone/opus-mt-fr-gmw").config.data.source_lang == "fr"
    assert sorted(asked) == sorted(path.name for path in marian.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("source.spm", None, "has no source.spm"),
        ("target.spm", b"version https://git-lfs", "not a SentencePiece model"),
        ("model.safetensors", b"\0" * 9, "damaged"),
        ("config.json", {"model_type": "t5"}, "is a t5 model"),
        ("config.json", {"d_model": 32}, "shapes"),
        ("config.json", {"decoder_layers": 3}, "lacks"),
        ("config.json", {"share_encoder_decoder_embeddings": False}, "share_encoder_decoder_embeddings=False"),
    ],
)
def test_a_model_that_cannot_be_converted_is_refused_and_leaves_nothing(marian, tmp_path, capsys, name, content, cause):
    file = shutil.copytree(marian, tmp_path / "model") / name
    if isinstance(content, dict):
        content = json.dumps(json.loads(file.read_text()) | content).encode()
    file.write_bytes(content) if content else file.unlink()
    assert call_command("convert", f"--model={file.parent}", f"--run_dir={tmp_path / 'run'}") == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()
