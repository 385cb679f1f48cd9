"""Exporting a run in the format that is asked for."""

import dataclasses
import importlib.util
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt_tf.config.outputs import ExportOptions
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import joined
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.data.lexicon import MOST_PAIRS, Lexicon, learn_lexicon
from nmt_tf.errors import UserError, cause_of
from nmt_tf.export.litert import check_convertible
from nmt_tf.files import user_path
from nmt_tf.formats.glossary import Glossary, terms_of
from nmt_tf.graph.built_in import BuiltIn, memory_for
from nmt_tf.graph.members import ensemble_runs
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.exports import add_version, check_export_dir
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import load_policy
from nmt_tf.version import __version__
from nmt_tf.vocabulary.subwords import Vocabulary

_log = logging.getLogger(__name__)
_NOT_FOR = {
    "saved_model": {"quantization"},
    "ctranslate2": {"glossary", "memory", "shortlist", "ensemble", "xla", "litert", *SearchConfig.rules()},
}


def export(run: RunFolder, given: Mapping[str, Any], glossary: Glossary | None) -> Path:
    """`given` has options of `ExportOptions` and `SearchConfig`. Gives the new version's folder."""
    options, names = ExportOptions.pick(given), {*given, "glossary"} if glossary else set(given)
    if unused := sorted(names & _NOT_FOR[options.format]):
        raise UserError(f"--{unused[0]} does not apply to --format={options.format}", "remove it")
    model_file, config = run.trained_model_file(options.weights), run.config()
    config.task.refuse_idle(names)
    if len(config.data.target_lang) > 1 and (mixed := [name for name in ("glossary", "shortlist") if name in names]):
        raise UserError(f"--{mixed[0]} is for one target language, and {run.path} has several", "remove it")
    if options.xla:
        config.task.require(TRANSLATION, run.path, "remove --xla, which is for translators")
    usual_dir = run.export_dir if options.format == "saved_model" else run.path / options.format
    export_dir = user_path(options.export_dir) if options.export_dir else usual_dir
    check_export_dir(export_dir, run, options.format)
    if options.format == "ctranslate2":
        return _ctranslate2(run, model_file, export_dir, options.quantization)
    search = dataclasses.replace(config.search, **SearchConfig.among(given))
    terms = run.distilled_terms() if glossary is None else terms_of(glossary, config.data.language_flags)
    memory = memory_for(run, given.get("memory"))
    others = ensemble_runs(str(run.path), options.ensemble)[1:] if options.ensemble else []
    model_files = [model_file, *(other.trained_model_file(options.weights) for other in others)]
    for member in [run, *others] if options.litert else []:
        check_convertible(member.config())
    lexicon = _lexicon(run, options.shortlist) if "shortlist" in given else Lexicon.of_run(run)
    built_in = BuiltIn(terms, lexicon, memory, options.xla, options.litert)
    start_tensorflow()

    from nmt_tf.export.saved_model import export_run

    return export_run(run, model_files, export_dir, search, built_in)


def _lexicon(run: RunFolder, size: int) -> Lexicon | None:
    if not size:
        return None
    data, need = run.config().data, "--shortlist is learned from the run's training text"
    if not data.has_training_text:
        raise UserError(f"{need}, which an imported model lacks", "drop the flag")
    try:
        corpus = load_corpus(data, load_policy(run).corpus_view, store=run.shards())
        run.check_corpus(corpus.fingerprint, corpus.files_checksum)
    except (UserError, OSError) as error:
        raise UserError(f"{need}: {cause_of(error)}", "put it back, or drop the flag") from None
    return lexicon_from(corpus, run, size)


def lexicon_from(corpus: Corpus, run: RunFolder, size: int) -> Lexicon:
    """Learned from `corpus` as the run's model sees it."""
    start_tensorflow()

    from nmt_tf.models import load_model
    from nmt_tf.text.pairs import seen_pairs
    from nmt_tf.text.reader import Reader

    config, policy, vocabulary = run.config(), load_policy(run), Vocabulary.load(run.vocabulary_dir)
    pairs = seen_pairs(
        Reader(policy, config.search.protect, vocabulary.source), joined(corpus.sample(MOST_PAIRS))
    ).pairs
    knows_more = config.fine_tuning.init_from or policy.is_pretrained or vocabulary.source.pieces
    table = load_model(run.trained_model_file()).output_weights().table.numpy() if knows_more else None
    return learn_lexicon(pairs, vocabulary, size, table)


def _ctranslate2(run: RunFolder, model_file: Path, export_dir: Path, quantization: str) -> Path:
    config = run.config()
    if config.architecture.model not in ("transformer", "t5"):
        raise UserError(f"--format=ctranslate2 does not apply to --model={config.architecture.model}", "remove it")
    if getattr(config.model, "ssru", False):
        raise UserError(
            f"CTranslate2 cannot run the SSRU decoder of {run.path}",
            "export a SavedModel, or train or distil a new run with --nossru",
        )
    if not importlib.util.find_spec("ctranslate2"):
        raise UserError("--format=ctranslate2 needs that package", "run: pip install ctranslate2")
    start_tensorflow()

    from nmt_tf.export.ctranslate2_export import task_tokens, write_ctranslate2
    from nmt_tf.models import load_model

    model, vocabulary = load_model(model_file), Vocabulary.load(run.vocabulary_dir)
    if load_policy(run).has_slots:
        _log.warning(
            "CTranslate2 runs the bare model: placeholders and names are not protected there, nor numbers checked."
        )
    description = {
        "nmt_tf": __version__,
        "source_lang": config.data.language_flags[0],
        "target_lang": config.data.language_flags[1],
        "language_prefix": vocabulary.source.default_prefix,
        **task_tokens(vocabulary),
        "text_policy": run.policy_name(),
        "quantization": quantization,
    }
    return add_version(export_dir, lambda path: write_ctranslate2(model, vocabulary, quantization, path), description)
