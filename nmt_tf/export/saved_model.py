"""Writing a run's model as a SavedModel for stock TF Serving."""

import dataclasses
import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.corpus.memory import ambiguous_pairs, load_memory, save_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.export.constants import merge_constants
from nmt_tf.export.direct_calls import call_directly
from nmt_tf.export.litert import converting, describe_tokens, is_convertible
from nmt_tf.export.model_card import CARD_FILE, model_card
from nmt_tf.export.warmup import write_warmup
from nmt_tf.files import write_json
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.modules import Module, decoder_of, module_of
from nmt_tf.graph.portions import Signature
from nmt_tf.graph.signatures import TEXT, TranslationModule
from nmt_tf.graph.stages import TextStages
from nmt_tf.models import load_model
from nmt_tf.models.base import TranslationModel
from nmt_tf.models.ensemble import load_models
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.search.hosted import HostedNetwork
from nmt_tf.text.policy import load_policy
from nmt_tf.version import __version__
from nmt_tf.vocabulary.subwords import Vocabulary

_log = logging.getLogger(__name__)


def export_after_training(
    run: RunFolder,
    export_dir: Path,
    search: SearchConfig,
    memory: Pairs | None,
    terms: Mapping[str, str] | None = None,
    litert: bool | None = None,
) -> Path:
    """Give the export that training last wrote, if nothing has changed since. Otherwise write the next version.

    A server takes up the newest version at once, so a new one keeps the glossary of the version that it replaces,
    unless it is given `terms`, and that version's memory, unless the run's own `memory` has changed. Unless `litert`
    says otherwise, it has LiteRT if that version has.
    """
    model_file, versions = run.trained_model_file(), exports.described_versions(export_dir)
    if litert is None:
        litert = bool(versions and versions[0][1].get("litert")) and is_convertible(run.config())
    model, built_in = load_model(model_file), BuiltIn(terms or {}, Lexicon.of_run(run), memory, litert=litert)
    wanted = _identity(run, model, search) | {"shortlist": built_in.sizes()["shortlist"], "litert": litert}
    wanted["run_memory_sha256"] = _checksum(memory)
    for path, description in versions:
        # Earlier releases did not record who wrote an export, but their training built nothing in.
        if description.get("by_training", not (description.get("glossary_terms") or description.get("shortlist"))):
            stored = {"run_memory_sha256": _run_memory_of(description), "shortlist": 0, "litert": False} | description
            stored["search"] = vars(SearchConfig.pick(description["search"]))
            if wanted.items() <= stored.items() and (not terms or terms == exports.read_terms(path)):
                _log.info(f"Nothing has changed since {path} was written, so there is no new version.")
                return path
            break
    if versions:
        built_in = dataclasses.replace(built_in, memory=_inherited_memory(versions, wanted) or memory)
    if versions and not versions[0][1].get("by_training"):
        _warn_of_losses(*versions[0], built_in)
    if versions and not terms:
        built_in = dataclasses.replace(built_in, terms=_inherited_terms(*versions[0], wanted))
    return _export(
        run, model, [model_file], export_dir, search, built_in, by_training=True, run_memory_sha256=_checksum(memory)
    )


def _warn_of_losses(export: Path, description: dict[str, Any], new: BuiltIn) -> None:
    """What the export command built into the version that a server is about to give up."""
    for what, flag, is_lost in (
        ("memory", "memory", description.get("memory_pairs") and not new.memory),
        ("shortlist", "shortlist", description.get("shortlist") and not new.lexicon),
        ("compiled search", "xla", description.get("xla")),
        ("ensemble", "ensemble", description.get("members", 1) > 1),
    ):
        if is_lost:
            _log.warning(f"The new version lacks the {what} of {export}. Export again with --{flag}.")


def _inherited_memory(versions: Sequence[tuple[Path, dict[str, Any]]], new: dict[str, Any]) -> Pairs | None:
    """The newest version's, unless the run has been given another memory since training last wrote a version."""
    export, description = versions[0]
    last = next((own for _, own in versions if own.get("by_training")), {})
    if _run_memory_of(last) != new["run_memory_sha256"] or not _is_same_pair(description, new):
        return None
    if description.get("memory_sha256") == new["run_memory_sha256"]:
        return None
    if memory := load_memory(export / exports.MEMORY_FILE):
        _log.info(f"The new version keeps the memory of {export}.")
    return memory


def _run_memory_of(description: dict[str, Any]) -> str:
    """The checksum of the run's own memory when training wrote a version."""
    return description.get("run_memory_sha256", description.get("memory_sha256", ""))


def _is_same_pair(description: dict[str, Any], new: dict[str, Any]) -> bool:
    return all(description[side] == new[side] for side in ("source_lang", "target_lang"))


def _inherited_terms(export: Path, description: dict[str, Any], new: dict[str, Any]) -> dict[str, str]:
    if not (description.get("glossary_terms") and _is_same_pair(description, new)):
        return {}
    if not (terms := exports.read_terms(export)):
        _log.warning(f"The new version lacks the glossary of {export}. Export again with --glossary.")
        return {}
    _log.info(f"The new version keeps the glossary of {export}.")
    return terms


def _identity(run: RunFolder, model: TranslationModel, search: SearchConfig) -> dict[str, Any]:
    """The part of an export's description that training decides."""
    digest, data = hashlib.sha256(), run.config().data
    for variable in model.weights:
        digest.update(variable.numpy().tobytes())
    return {
        "source_lang": data.language_flags[0],
        "target_lang": data.language_flags[1],
        "search": dataclasses.asdict(search),
        "weights_sha256": digest.hexdigest(),
    }


def _checksum(memory: Pairs | None) -> str:
    return hashlib.sha256(repr(memory).encode()).hexdigest() if memory else ""


def export_run(
    run: RunFolder, model_files: Sequence[Path], export_dir: Path, search: SearchConfig, built_in: BuiltIn
) -> Path:
    """Write the next version and give its path. Several `model_files` make an ensemble, and the first is `run`'s."""
    return _export(run, load_models(model_files), model_files, export_dir, search, built_in, by_training=False)


def _export(
    run: RunFolder,
    model: TranslationModel,
    model_files: Sequence[Path],
    export_dir: Path,
    search: SearchConfig,
    built_in: BuiltIn,
    **origin: object,
) -> Path:
    """`origin` goes into the description."""
    vocabulary, policy = Vocabulary.load(run.vocabulary_dir), load_policy(run)
    # The card is made now, as the run's scores may change if it is still training.
    card = model_card(
        run,
        model_files,
        search,
        model.count_params(),
        built_in.sizes(),
        vocabulary.source.prefixes(),
        built_in.xla,
        built_in.litert,
    )
    description: dict[str, Any] = {
        "nmt_tf": __version__,
        "tensorflow": tf.__version__,
        **_identity(run, model, search),
        "memory_sha256": _checksum(built_in.memory),
        **built_in.sizes(),
        "text_policy": policy.name,
        "language_prefixes": vocabulary.source.prefixes(),
        **origin,
        "members": len(model_files),
        "xla": built_in.xla,
        "litert": built_in.litert,
    }
    if model.config.TASK == LANGUAGE_MODELLING:
        description["language_model"] = True
    built_in = dataclasses.replace(built_in, calibration=run.calibration(model_files[0]))
    languages = description["source_lang"], description["target_lang"]

    def write_with_litert(folder: Path) -> None:
        stages, own = TextStages(policy, vocabulary, search, built_in), folder / exports.LITERT_DIR
        hosted = decoder_of(HostedNetwork(model), stages, dataclasses.replace(built_in, xla=False))
        with converting(model_files, hosted.common_tokens, own / exports.LITERT_NETWORK):
            # The two modules share their stages, which are then traced only once.
            save_module(TranslationModule(stages, decoder_of(model, stages, built_in), search), folder, languages)
            _save_graph(TranslationModule(stages, hosted, search), own / exports.LITERT_GRAPH, languages)
            call_directly(own / exports.LITERT_GRAPH)
            describe_tokens(vocabulary, stages.token_rules().banned, own)

    def write(folder: Path) -> None:
        if built_in.litert:
            write_with_litert(folder)
        else:
            save_module(module_of(model, vocabulary, policy, search, built_in), folder, languages)
        save_memory(built_in.memory, folder / exports.MEMORY_FILE)
        save_memory(ambiguous_pairs(built_in.memory), folder / exports.AMBIGUOUS_FILE)
        if built_in.terms:
            write_json(folder / exports.GLOSSARY_FILE, dict(built_in.terms))
        (folder / CARD_FILE).write_text(card, encoding="utf-8")

    return exports.add_version(export_dir, write, description)


def _languages_signature(source_lang: str, target_lang: str) -> Signature:
    """TF Serving hands out no file of an export, so a client can learn the languages only by a request."""

    def languages(text: tf.Tensor) -> dict[str, tf.Tensor]:
        values = {"source_lang": source_lang, "target_lang": target_lang, "error": ""}
        return {name: tf.fill(tf.shape(text), value) for name, value in values.items()}

    return tf.function(languages, input_signature=[TEXT], autograph=False)


def save_module(module: Module, folder: Path, languages: tuple[str, str] = ("", "")) -> None:
    write_warmup(folder, _save_graph(module, folder, languages))


def _save_graph(module: Module, folder: Path, languages: tuple[str, str]) -> dict[str, Signature]:
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    signatures = module.signature_functions() | {"languages": _languages_signature(*languages)}
    tf.saved_model.save(module, str(folder), signatures, options)
    merge_constants(folder)
    return signatures
