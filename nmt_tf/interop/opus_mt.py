"""An OPUS-MT model in Hugging Face's Marian layout: its files, options and vocabulary."""

import dataclasses
import importlib.util
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from nmt_tf.config.data import TokenIds
from nmt_tf.config.run import RunConfig
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, user_path
from nmt_tf.formats.languages import primary_code
from nmt_tf.text.vocabulary import Subwords, Vocabulary

_FILES = ("config.json", "vocab.json", "source.spm", "target.spm")
_TOKENIZER_FILE = "tokenizer_config.json"
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
_MARIANS_RATE = 3e-4  # the learning rate recorded for an imported model, from which fine-tuning derives its rate


@dataclasses.dataclass(frozen=True)
class OpusModel:
    config: RunConfig
    vocabulary: Vocabulary
    weights_file: Path

    @classmethod
    def find(cls, name: str, source_lang: str = "", target_lang: str = "") -> "OpusModel":
        """`name` is a folder, or a model on the Hugging Face Hub."""
        folder = user_path(name) if user_path(name).exists() else _download(name)
        if (folder / _FILES[0]).is_file() and (kind := read_json(folder / _FILES[0]).get("model_type")) != "marian":
            raise UserError(f"{name} is a {kind} model", "give a Marian one, such as Helsinki-NLP/opus-mt-en-fr")
        weights = next((file for file in _WEIGHT_FILES if (folder / file).is_file()), " or ".join(_WEIGHT_FILES))
        for file in (*_FILES, weights):
            if not (folder / file).is_file():
                raise UserError(f"{name} has no {file}", "give the whole folder of an OPUS-MT model")
        stated = read_json(folder / _TOKENIZER_FILE) if (folder / _TOKENIZER_FILE).is_file() else {}
        settings = read_json(folder / _FILES[0])
        try:
            options = _options(name, settings | stated)
            vocabulary = _vocabulary(folder, settings)
        except KeyError as error:
            raise UserError(f"{name}: its config.json or vocab.json lacks {error}", "copy the model again") from None
        if not (target_lang or vocabulary.source.prefixes()):
            target_lang = _one_language(stated.get("target_lang"))
        options |= {"source_lang": source_lang or _one_language(stated.get("source_lang")), "target_lang": target_lang}
        return cls(RunConfig.from_options(options), vocabulary.into(target_lang), folder / weights)

    def read_weights(self) -> dict[str, np.ndarray]:
        damaged = UserError(f"{self.weights_file} is damaged, or holds more than weights", "copy the model again")
        if self.weights_file.suffix == ".safetensors":
            import ml_dtypes  # noqa: F401  (gives NumPy bfloat16)
            import safetensors.numpy

            try:
                return safetensors.numpy.load_file(self.weights_file)
            except safetensors.SafetensorError:
                raise damaged from None
        if not importlib.util.find_spec("torch"):
            raise UserError(f"{self.weights_file} needs PyTorch to be read", "run: pip install 'nmt_tf[torch]'")
        torch = importlib.import_module("torch")
        try:
            tensors = torch.load(self.weights_file, map_location="cpu", weights_only=True)
            return {name: tensor.float().numpy() for name, tensor in tensors.items()}
        except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError):
            raise damaged from None


def _download(name: str) -> Path:
    import huggingface_hub

    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise UserError(f"{name}: no such folder", "give one, or a name such as Helsinki-NLP/opus-mt-en-fr")
    try:
        config = Path(huggingface_hub.hf_hub_download(name, _FILES[0]))
        if read_json(config).get("model_type") == "marian":
            for file in (*_FILES[1:], _TOKENIZER_FILE, *_WEIGHT_FILES):
                try:
                    huggingface_hub.hf_hub_download(name, file, revision=config.parent.name)
                except huggingface_hub.errors.RemoteEntryNotFoundError:
                    continue
                if file in _WEIGHT_FILES:
                    break
    except (OSError, huggingface_hub.errors.HFValidationError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"could not download {name} ({cause})", "check the name, or give a folder") from None
    return config.parent


def _options(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    needed = {
        "scale_embedding": True,
        "share_encoder_decoder_embeddings": True,
        "tie_word_embeddings": True,
        "separate_vocabs": False,
        "decoder_attention_heads": settings["encoder_attention_heads"],
        "decoder_ffn_dim": settings["encoder_ffn_dim"],
    }
    for key, value in needed.items():
        if (found := ({"scale_embedding": False} | settings).get(key, value)) != value:
            raise UserError(f"{name} has {key}={found}, and only {value} can be converted", "choose another model")
    return {
        "preset": "big" if settings["d_model"] > 512 else "base",
        "encoder_layers": settings["encoder_layers"],
        "decoder_layers": settings["decoder_layers"],
        "width": settings["d_model"],
        "heads": settings["encoder_attention_heads"],
        "ffn_width": settings["encoder_ffn_dim"],
        "dropout": settings.get("dropout", 0.1),
        "activation": _ACTIVATIONS.get(settings["activation_function"], settings["activation_function"]),
        "norm": "post",
        "position_layout": "halves",
        "output_bias": True,
        "vocab_size": settings["vocab_size"],
        "learning_rate": _MARIANS_RATE,
        "batch_tokens": 4096,
    }


def _vocabulary(folder: Path, settings: dict[str, Any]) -> Vocabulary:
    numbers = read_json(folder / "vocab.json")
    if set(numbers.values()) != set(range(settings["vocab_size"])) or len(numbers) != settings["vocab_size"]:
        raise UserError(
            f"{folder / 'vocab.json'} does not number the model's {settings['vocab_size']:,} tokens", "copy it again"
        )
    pieces = tuple(sorted(numbers, key=numbers.__getitem__))
    sides = []
    for path in (folder / "source.spm", folder / "target.spm"):
        sides.append(Subwords(path.read_bytes(), pieces))
        try:
            sides[-1].processor().encode("a")
        except (RuntimeError, ValueError):
            raise UserError(f"{path} is not a SentencePiece model", "copy it again, with Git LFS if cloned") from None
    special = (settings["pad_token_id"], numbers["<unk>"], settings["decoder_start_token_id"], settings["eos_token_id"])
    return Vocabulary(sides[0], sides[1], TokenIds(len(pieces), *special))


def _one_language(stated: object) -> str:
    """The two-letter code of the `stated` language, or "" for a group of languages such as roa or fra+ita."""
    code = primary_code(stated) if isinstance(stated, str) and stated.isalpha() else ""
    return code if len(code) == 2 else ""
