"""Options that say what a command writes, and where."""

import dataclasses

from nmt_tf.config.data import MEMORY_HELP
from nmt_tf.config.options import Options, option, paths
from nmt_tf.config.translating import ENSEMBLE_HELP

GLOSSARY_HELP = "Terms to build in: source TAB target on each line, or a term alone to keep it."
LITERT_HELP = "Add the network in int8, for LiteRT, on which nmt_tf translates several times as fast on a CPU."
SHORTLIST_HELP = "Search only so many translations of each source token, for speed; 0 for all."


@dataclasses.dataclass(frozen=True)
class Folders(Options):
    """Folders"""

    run_dir: str = option("", "Where the run is kept: configuration, vocabulary, checkpoints, logs and scores.")
    export_dir: str = option("", "Where numbered exports go; RUN_DIR/export if not given.")


@dataclasses.dataclass(frozen=True)
class AfterTraining(Options):
    """After training"""

    export: bool = option(True, "Export the model, and score the export. --noexport skips both.")
    litert: bool = option(False, f"{LITERT_HELP} A new version keeps it, unless --nolitert is given.")


@dataclasses.dataclass(frozen=True)
class ExportOptions(Options):
    """Export"""

    run_dir: str = option("", "The run to export. It may still be training.")
    ensemble: tuple[str, ...] = paths(f"{ENSEMBLE_HELP} In place of --run_dir, or beside it.")
    export_dir: str = option("", "Where numbered exports go; RUN_DIR/export, or RUN_DIR/ctranslate2, if not given.")
    format: str = option(
        "saved_model", "What to write; ctranslate2 is for Transformers and T5.", choices=("saved_model", "ctranslate2")
    )
    glossary: tuple[str, ...] = paths(GLOSSARY_HELP)
    memory: tuple[str, ...] = paths(f"{MEMORY_HELP} In place of the run's own; --memory= gives none.")
    shortlist: int = option(
        0, f"{SHORTLIST_HELP} A student keeps its own, unless this is given.", minimum=0, maximum=1000
    )
    xla: bool = option(False, "Compile the search, for small requests. TF Serving needs --xla_cpu_compilation_enabled.")
    litert: bool = option(False, LITERT_HELP)
    quantization: str = option("float32", "How ctranslate2 stores the weights.", choices=("float32", "int8"))
    weights: str = option(
        "auto", "auto takes those that training selected.", choices=("auto", "best", "averaged", "mixed")
    )


@dataclasses.dataclass(frozen=True)
class ConversionOptions(Options):
    """Conversion"""

    model: str = option("", "A folder in Hugging Face's layout, or a name on its hub, such as google-t5/t5-small.")
    run_dir: str = option("", "The new run folder.")
    source_lang: str = option("", "Code of the source language, if the model does not name one.")
    target_lang: str = option("", "Code of the target language. Of an OPUS-MT model that has several, the default one.")


@dataclasses.dataclass(frozen=True)
class PreparationOptions(Options):
    """Output"""

    monolingual: bool = option(False, "The text has no translations. Plain text without TABs is taken for such.")
    output_dir: str = option("", "A new folder for the report, the three sets, and the shards for train --prepared.")
    output_format: str = option("jsonl", "Of those sets.", choices=("jsonl", "tmx", "xlf", "po", "xlsx", "csv", "tsv"))
