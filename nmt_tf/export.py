"""Write a run's model as the next version, EXPORT_DIR/N: one SavedModel, raw text in and raw text out."""

import dataclasses
import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nmt_tf
from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import CONTINUATION_OPTIONS, SearchConfig
from nmt_tf.corpus.glossary import read_glossary
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.runs.exports import FORMATS, add_version, check_export_dir
from nmt_tf.runs.folder import WEIGHTS, RunFolder

if TYPE_CHECKING:
    from nmt_tf.data.lexicon import Lexicon

_NOT_FOR = {"saved_model": {"quantization"}, "ctranslate2": {"glossary", "shortlist", *SearchConfig.rules()}}


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Export"""

    run_dir: str = option("", "The run to export. It may still be training.")
    export_dir: str = option("", "Where numbered exports go; RUN_DIR/export, or RUN_DIR/ctranslate2, if not given.")
    format: str = option("saved_model", "What to write; ctranslate2 is for Transformers.", choices=tuple(FORMATS))
    glossary: str = option("", "Terms to build in: source TAB target on each line, or a term alone to keep it.")
    shortlist: int = option(
        0, "Search only so many translations of each source token, for speed; 0 for all.", minimum=0, maximum=1000
    )
    quantization: str = option("float32", "How ctranslate2 stores the weights.", choices=("float32", "int8"))
    weights: str = option("auto", "auto takes whichever validated better.", choices=("auto", *WEIGHTS))


def _export(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    require(options, "run_dir")
    if unused := sorted(given.keys() & _NOT_FOR[options.format]):
        raise UserError(f"--{unused[0]} does not apply to --format={options.format}; remove it")
    run = RunFolder(user_path(options.run_dir))
    model_file = run.trained_model_file(options.weights)
    idle = given.keys() & _NOT_FOR["ctranslate2"] - CONTINUATION_OPTIONS
    if idle and not run.config().model.TRANSLATES:
        raise UserError(f"--{min(idle)} does not apply to a language model; remove it")
    is_saved_model = options.format == "saved_model"
    export_dir = run.export_dir if is_saved_model else run.path / options.format
    export_dir = user_path(options.export_dir) if options.export_dir else export_dir
    check_export_dir(export_dir, run, options.format)
    if is_saved_model:
        search = dataclasses.replace(run.config().search, **SearchConfig.among(given))
        print(_saved_model(run, model_file, export_dir, options, search))
    else:
        print(_ctranslate2(run, model_file, export_dir, options.quantization))


def _saved_model(run: RunFolder, model_file: Path, export_dir: Path, options: _Options, search: SearchConfig) -> Path:
    data = run.config().data
    terms = read_glossary(user_path(options.glossary), data.source_lang, data.target_lang) if options.glossary else {}
    lexicon = _lexicon(run, options.shortlist) if options.shortlist else None
    start_tensorflow()

    from nmt_tf.serving.saved_model import export_run

    return export_run(run, model_file, export_dir, search, terms, lexicon)


def _lexicon(run: RunFolder, size: int) -> "Lexicon":
    from nmt_tf.corpus.loading import load_corpus
    from nmt_tf.data.lexicon import learn_lexicon
    from nmt_tf.data.vocabulary import Vocabulary

    data, need = run.config().data, "--shortlist is learned from the run's training text"
    if not data.has_training_text:
        raise UserError(f"{need}, which an imported model lacks; drop the flag")
    try:
        corpus = load_corpus(data)
        run.check_corpus(corpus.fingerprint)
    except (UserError, OSError) as error:
        raise UserError(f"{need}: {str(error).partition(';')[0]}; put it back, or drop the flag") from None
    if run.config().fine_tuning.init_from:
        print(
            "Warning: the shortlist knows only the fine-tuning text, so words outside it will be mistranslated.",
            file=sys.stderr,
        )
    return learn_lexicon(corpus.train.without_spans(), Vocabulary.load(run.vocabulary_dir), size)


def _ctranslate2(run: RunFolder, model_file: Path, export_dir: Path, quantization: str) -> Path:
    config = run.config()
    if config.architecture.model != "transformer":
        raise UserError(f"--format=ctranslate2 does not apply to --model={config.architecture.model}; remove it")
    if not importlib.util.find_spec("ctranslate2"):
        raise UserError("--format=ctranslate2 needs that package; run: pip install ctranslate2")
    start_tensorflow()

    from nmt_tf.data.vocabulary import Vocabulary
    from nmt_tf.interop.ctranslate2_export import write_ctranslate2
    from nmt_tf.models import load_model

    model, vocabulary = load_model(model_file), Vocabulary.load(run.vocabulary_dir)
    description = {
        "nmt_tf": nmt_tf.__version__,
        "source_lang": config.data.source_lang,
        "target_lang": config.data.target_lang,
        "language_prefix": vocabulary.source.default_prefix,
        "quantization": quantization,
    }
    return add_version(export_dir, lambda path: write_ctranslate2(model, vocabulary, quantization, path), description)


_COMMAND = Command("nmt_tf.export", __doc__, (_Options, SearchConfig), _export)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
