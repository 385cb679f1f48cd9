"""Options of translating with a trained model, and of scoring translations."""

import dataclasses

from nmt_tf.config.data import COLUMNS_HELP, MEMORY_HELP, PAIRS_HELP, SHEET_HELP
from nmt_tf.config.lists import split_columns, split_urls
from nmt_tf.config.options import Options, option, paths, several
from nmt_tf.config.training import TOKENIZE_HELP, TOKENIZERS
from nmt_tf.errors import UserError

BATCH_SIZE = 256
SET_BATCH_SIZE = 2048  # for a set that is scored or taught, of which nobody awaits the first line
SERVER_BATCH_SIZE = 32  # a server gives up on a request after 30 seconds
ENSEMBLE_HELP = "Run folders that share a vocabulary, separated by commas, to search as one model."
ENGINE_HELP = "What runs an export. auto is LiteRT if the export was written with --litert."
ENGINES = ("auto", "litert", "tensorflow")
MODES = ("sample", "alternatives", "align", "score")  # each is a flag and a signature


@dataclasses.dataclass(frozen=True)
class ModelOptions(Options):
    """The model"""

    model: str = option("", "A run folder, an export, or a folder of numbered exports.")
    ensemble: tuple[str, ...] = paths(f"{ENSEMBLE_HELP} In place of --model, or beside it.")
    engine: str = option("auto", ENGINE_HELP, choices=ENGINES)
    source_lang: str = option("", "Of a model that reads several languages, the one that the text is in.")
    target_lang: str = option("", "Of a model that writes several, the one to write; or begin a text with >>de<<.")
    glossary: tuple[str, ...] = paths("Terms to use: source TAB target on each line, or a term alone to keep it.")
    memory: tuple[str, ...] = paths(f"{MEMORY_HELP} It outranks an export's own, and replaces a run folder's.")
    lm: str = option("", "A language model's run folder or export, which reranks the --n_best best translations.")
    lm_weight: float = option(0.1, "What its log-probability for each token counts, beside their scores.", minimum=0)


@dataclasses.dataclass(frozen=True)
class ServerOptions(Options):
    """Through TF Serving or nmt_tf.serve, in place of --model"""

    server: tuple[str, ...] = several(
        "A model's REST address, such as http://localhost:8501/v1/models/nmt; or several.", split=split_urls, joint=","
    )
    timeout: float = option(60.0, "Seconds of silence after which a request has failed.", above=0, maximum=86400)
    retries: int = option(3, "Times that a failed request is sent again.", minimum=0, maximum=100)


@dataclasses.dataclass(frozen=True)
class FileOptions(Options):
    """Input and output"""

    input: str = option("", "The file to translate, plain or .gz, or a folder; standard input if not given.")
    output: str = option(
        "",
        "The file to write, plain or .gz, or a folder; standard output if not given. {lang} stands for each language.",
    )
    output_format: str = option(
        "text", "jsonl has all outputs; --alternatives, --align and --score imply it.", choices=("text", "jsonl")
    )
    batch_size: int = option(
        BATCH_SIZE, f"The most lines given to the model at once; {SERVER_BATCH_SIZE} with --server.", minimum=1
    )
    alternatives: bool = option(False, "Give the --n_best best translations, with their scores.")
    align: bool = option(False, "Give word alignments too.")
    score: str = option("", "Do not translate, but score this file's lines as translations of the input's.")
    sample: bool = option(False, "Draw translations at random instead of searching for the best.")
    temperature: float = option(1.0, "With --sample: lower is closer to greedy.", minimum=0)
    seed: int = option(0, "With --sample: line i, from 0, is drawn with this seed plus i.", minimum=0)
    overwrite: bool = option(False, "Translate afresh, and discard the existing output, people's edits included.")
    dry_run: bool = option(False, "Change nothing, and fail if the output is not up to date.")
    report: str = option("", "A JSON file for the counts, and for what became of each string.")

    @property
    def mode(self) -> str:
        """One of `MODES`, or "" for plain translation."""
        mode, *others = [name for name in MODES if getattr(self, name)] or [""]
        if others:
            raise UserError(f"--{mode} and --{others[0]} do not go together", "give one")
        return mode


@dataclasses.dataclass(frozen=True)
class EvaluationOptions(Options):
    """Evaluation"""

    references: tuple[str, ...] = paths("One or more reference files, separated by commas.")
    hypotheses: str = option("", "The translations to score.")
    model: str = option("", "Instead of --hypotheses: a run folder or an export that translates --source.")
    ensemble: tuple[str, ...] = paths(f"{ENSEMBLE_HELP} In place of --model, or beside it.")
    engine: str = option("auto", ENGINE_HELP, choices=ENGINES)
    source: str = option("", "The text that was, or is to be, translated. With it come checks and baselines.")
    test: tuple[str, ...] = paths(f"Instead of --source and --references: test {PAIRS_HELP}")
    memory: tuple[str, ...] = paths("A translation memory for the baseline, and for the model as in translate.")
    columns: tuple[str, ...] = several(COLUMNS_HELP, split=split_columns)
    sheet: str = option("", SHEET_HELP)
    source_lang: tuple[str, ...] = several("The language to take from --test; the model's if not given.")
    target_lang: tuple[str, ...] = several("Picks BLEU's tokeniser; the model's language if not given.")
    tokenize: str = option("auto", TOKENIZE_HELP, choices=TOKENIZERS)
    lowercase: bool = option(False, "Ignore case in BLEU and chrF, as TER always does.")
    explain: bool = option(False, "Show how the BLEU score comes about.")
    json: bool = option(False, "Print one JSON object.")
