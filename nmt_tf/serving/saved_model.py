"""Writing a run's model as a SavedModel for stock TF Serving."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import tensorflow as tf

import nmt_tf
from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.memory import save_memory
from nmt_tf.models import load_model
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.runs.model_card import CARD_FILE, model_card
from nmt_tf.serving.built_in import BuiltIn
from nmt_tf.serving.tasks import behaviour_of
from nmt_tf.serving.warmup import write_warmup
from nmt_tf.text.vocabulary import Vocabulary


def export_run(
    run: RunFolder,
    model_file: Path,
    export_dir: Path,
    search: SearchConfig,
    built_in: BuiltIn,
    reuse: bool = False,
) -> Path:
    """Write the next version and give its path. With `reuse`, a newest version that is just the same will do."""
    model, vocabulary = load_model(model_file), Vocabulary.of_run(run)
    behaviour = behaviour_of(model.config.TASK)
    # The card is made now, as the run's scores may change if it is still training.
    card = model_card(run, model_file, search, model.count_params(), built_in.sizes(), vocabulary.source.prefixes())
    digest = hashlib.sha256()
    for variable in model.weights:
        digest.update(variable.numpy().tobytes())
    data = run.config().data
    description: dict[str, Any] = {
        "nmt_tf": nmt_tf.__version__,
        "tensorflow": tf.__version__,
        "source_lang": data.source_lang,
        "target_lang": data.target_lang,
        "search": dataclasses.asdict(search),
        **built_in.sizes(),
        "weights_sha256": digest.hexdigest(),
        "text_policy": vocabulary.policy.NAME,
        "memory_sha256": hashlib.sha256(repr(built_in.memory).encode()).hexdigest() if built_in.memory else "",
        **behaviour.EXPORT_FACTS,
    }
    newest = exports.newest_export(export_dir)
    if reuse and newest and exports.is_described_by(newest, description):
        return newest
    module = behaviour.module(model, vocabulary, search, built_in)

    def write(folder: Path) -> None:
        save_module(module, folder, (description["source_lang"], description["target_lang"]))
        save_memory(built_in.memory, folder / exports.MEMORY_FILE)
        (folder / CARD_FILE).write_text(card, encoding="utf-8")

    return exports.add_version(export_dir, write, description)


def _languages_signature(source_lang: str, target_lang: str) -> Any:
    """TF Serving hands out no file of an export, so a client can learn the languages only by a request."""

    def languages(text: tf.Tensor) -> dict[str, tf.Tensor]:
        values = {"source_lang": source_lang, "target_lang": target_lang, "error": ""}
        return {name: tf.fill(tf.shape(text), value) for name, value in values.items()}

    return tf.function(languages, input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)


def save_module(module: Any, folder: Path, languages: tuple[str, str] = ("", "")) -> None:
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    signatures = module.signature_functions() | {"languages": _languages_signature(*languages)}
    tf.saved_model.save(module, str(folder), signatures, options)
    write_warmup(folder, signatures)
