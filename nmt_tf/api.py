"""All that the commands can do, for Python callers. `nmt_tf` itself offers these names.

Keyword arguments are the flags of the matching command, without their dashes. A path may be a `pathlib.Path`, and a
flag that takes several files takes a list. Input that cannot be used raises `UserError`. Nothing is printed: progress
and warnings go to the logger "nmt_tf".
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from nmt_tf import process
from nmt_tf.analysis.report import Report
from nmt_tf.config import analysis, outputs, serving, translating
from nmt_tf.config.data import DataConfig
from nmt_tf.config.distillation import DistillationOptions
from nmt_tf.config.lists import as_flag
from nmt_tf.config.options import keyword_options
from nmt_tf.config.run import OPTION_GROUPS
from nmt_tf.config.search import SearchConfig
from nmt_tf.errors import UserError, needing_extra
from nmt_tf.files import FilePath, user_path
from nmt_tf.formats.glossary import Glossary
from nmt_tf.process import tune_process
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer, Scores
from nmt_tf.translation import translator
from nmt_tf.translation.files import sampling_columns, text_of
from nmt_tf.translation.locales import LANGUAGE, translate_all
from nmt_tf.translation.model import Columns, Row
from nmt_tf.translation.opening import model_of, reranker_of
from nmt_tf.translation.reports import FileReport

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from nmt_tf.corpus.aligning.encoder import Encoder
    from nmt_tf.training.pace import StepReport
    from nmt_tf.training.result import TrainingResult

__all__ = [
    "Report",
    "Run",
    "Server",
    "Translator",
    "align_sentences",
    "audit",
    "compare_runs",
    "connect",
    "describe_vocabulary",
    "discover_words",
    "load",
    "score_files",
    "scores",
    "translate_files",
    "tune_process",
]


class Run:
    """A run folder: the configuration, vocabulary, checkpoints and scores of one model.

    Args:
        path: The folder. It need not exist until `train` or `convert` makes it.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = user_path(path)
        self._folder = RunFolder(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def log_dir(self) -> Path:
        """The folder to give to `tensorboard --logdir`."""
        return self._folder.log_dir

    @property
    def options(self) -> dict[str, Any]:
        """The value of every flag that the run was trained with, those chosen for it included."""
        return self._folder.config().as_flags()

    @property
    def validations(self) -> list[dict[str, float]]:
        """The "step", "seconds" and scores of each validation so far."""
        return self._folder.scores().get("validations", [])

    def train(self, *, on_step: "Callable[[StepReport], object] | None" = None, **flags: Any) -> "TrainingResult":
        """Start or resume training, export the model, and score the export.

        Args:
            on_step: Called after each step with its `step`, `last_step`, `loss` and `tokens_per_second`. If it raises
                an exception, a checkpoint is saved and the exception goes on to the caller. That is how to stop a run
                in another thread.
            **flags: Any flag of the train command, such as `train="memory.tmx"` or `max_minutes=10`.

        Returns:
            A dict with "bleu", "chrf" and "ter", or a language model's "perplexity". Its attribute `export` is the
            folder of the SavedModel. With `export=False` that is None, and the scores are those of validation, without
            "ter". Of several workers, all but the chief get an empty dict.
        """
        from nmt_tf.training.job import train_run

        _refuse_twice(flags, "run_dir")
        given = keyword_options(flags, (outputs.Folders, outputs.AfterTraining, *OPTION_GROUPS))
        export_dir = given.pop("export_dir", "")
        return train_run(self._folder, user_path(export_dir or self._folder.export_dir), given, on_step)

    def distill(
        self,
        *,
        glossary: Glossary | None = None,
        on_step: "Callable[[StepReport], object] | None" = None,
        **flags: Any,
    ) -> "TrainingResult":
        """Start or resume training this run as the fast student of a teacher, export it, and compare the two.

        Args:
            glossary: Terms to build into the export.
            on_step: As for `train`.
            **flags: Any other flag of the distill command, such as `teacher="run"`, `text="more.txt"` or
                `max_minutes=45`.

        Returns:
            What `train` does. Its attribute `standings` has the scores, speed and size of the teacher and the student.
        """
        from nmt_tf.distillation.job import distil

        _refuse_twice(flags, "run_dir")
        given = keyword_options(flags, (outputs.Folders, DistillationOptions, *OPTION_GROUPS))
        export_dir = user_path(given.pop("export_dir", "") or self._folder.export_dir)
        return distil(self._folder, export_dir, given, glossary, on_step)

    def dataset(self, split: str = "train") -> "tf.data.Dataset":
        """Batches of token ids for Keras's `fit` and `evaluate`, as `((source, shifted target), target, weights)`.

        Each is [batch, time], and the weights are 0 for padding. A language model's input is the shifted target alone.

        Args:
            split: "train" gives the batches of training's first epoch, streamed from disk; or "valid" or "test".
        """
        from nmt_tf.training.for_keras import dataset_of

        return dataset_of(self._folder, split)

    def model(self, *, trained: bool = True) -> "keras.Model":
        """The functional Keras model, from the inputs of `dataset` to logits. Changing it does not change the run.

        Args:
            trained: Whether it has the run's selected weights, or new random ones.
        """
        from nmt_tf.training.for_keras import model_of

        return model_of(self._folder, trained)

    def export(self, *, glossary: Glossary | None = None, **flags: Any) -> Path:
        """Write the model as the next numbered version, and give that version's folder.

        Args:
            glossary: Terms to build in: a file, or a mapping from source terms to their translations.
            **flags: Any other flag of the export command, such as `beam_size=2` or `format="ctranslate2"`.
        """
        from nmt_tf.export.exporting import export
        from nmt_tf.translation.int8_cost import report_int8_cost

        _refuse_twice(flags, "run_dir")
        given = keyword_options(flags, (outputs.ExportOptions, SearchConfig))
        version = export(self._folder, given, glossary)
        if given.get("litert"):
            report_int8_cost(self._folder, version)
        return version

    def convert(self, model: FilePath, *, source_lang: str = "", target_lang: str = "") -> None:
        """Fill this folder, which must be new, with a pretrained T5, OPUS-MT, M2M-100 or NLLB-200 model.

        Args:
            model: A folder in Hugging Face's layout, or a name on its hub, such as "google-t5/t5-small".
            source_lang: The code of the source language, if the model does not name one.
            target_lang: The code of the target language. Of an OPUS-MT model that has several, the default one.
        """
        from nmt_tf.pretrained.importing import import_model

        flags = {"model": model, "run_dir": self.path, "source_lang": source_lang, "target_lang": target_lang}
        import_model(outputs.ConversionOptions(**keyword_options(flags, [outputs.ConversionOptions])))

    def attention(self, text: str, **flags: Any) -> Report:
        """Heat maps of one sentence, as `analyze attention`. The data is [layers, heads, target, source] weights."""
        from nmt_tf.analysis.attention_page import draw_attention

        return draw_attention(self._about_it(flags | {"text": text}, analysis.AttentionOptions))

    def embeddings(self, **flags: Any) -> Report:
        """Neighbours, analogies and a plot, as `analyze embeddings`. The data is each token's vector, by its text."""
        from nmt_tf.analysis.embeddings_report import explore_embeddings

        return explore_embeddings(self._about_it(flags, analysis.EmbeddingsOptions))

    def cells(self, input: FilePath, **flags: Any) -> Report:
        """What recurrent cells follow in the file `input`, as `analyze cells`. The data is each cell's correlations."""
        from nmt_tf.analysis.cells_page import find_cells

        return find_cells(self._about_it(flags | {"input": input}, analysis.CellsOptions))

    def align(self, source: FilePath, target: FilePath, **flags: Any) -> Report:
        """Word links between two files, as `analyze align`. The data is each pair's (source, target) word numbers."""
        from nmt_tf.analysis.alignment import align_words

        flags |= {"source": source, "target": target}
        return align_words(self._about_it(flags, analysis.AlignmentOptions, analysis.LinkOptions))

    def _about_it(self, flags: dict[str, Any], *groups: Any) -> dict[str, Any]:
        _refuse_twice(flags, "model")
        return keyword_options({"output": "", **flags, "model": self.path}, groups)


def _refuse_twice(flags: dict[str, Any], name: str) -> None:
    if name in flags:
        raise UserError(f"{name} is already given, as the folder of the Run", "remove it")


class Result(NamedTuple):
    """A translation, with what a reviewer may want to know of it."""

    translation: str
    confidence: float  # from 0 to 1: the geometric mean of its tokens' probabilities
    match: float  # from 0 to 1: how close its match in the memory is; 1 for an exact one
    warnings: str  # what a reviewer should check, such as "low confidence"; "" if nothing
    error: str  # why the text was refused, in which case the translation is empty; otherwise ""
    match_source: str = ""  # the pair of the memory that was used, as it is stored
    match_target: str = ""


class Alternative(NamedTuple):
    translation: str
    score: float  # by which beam search ranked it; higher is better


class Alignment(NamedTuple):
    translation: str
    links: list[tuple[int, int]]  # a source word and a target word, each counted from 0 between spaces


class PairScore(NamedTuple):
    log_prob: float  # natural, of the whole translation with its end token
    tokens: int


class Translator(translator.Translator):
    """A trained model. `load` and `connect` are the usual ways to get one.

    Made directly, as `Translator(model="run")`, it checks its arguments at once, but loads the model at first use.

    Each method takes `texts`, a list of strings, and gives a list with one item for each. A text may hold several
    sentences, tags and placeholders. All but `results` raise `UserError` for a text that the model refuses, such as one
    of over 100,000 bytes. `glossary` is a file, or a mapping from source terms to their translations, and adds to any
    that the model was loaded with. `batch_size` is how many texts go to the model at once.
    """

    def __init__(self, *, glossary: Glossary | None = None, **flags: Any) -> None:
        groups = translating.ModelOptions, translating.ServerOptions, SearchConfig
        given = keyword_options(flags, groups)
        options = translating.ModelOptions.pick(given)
        super().__init__(model_of(given), glossary, (options.source_lang, options.target_lang), reranker_of(options))

    @property
    def source_lang(self) -> str:
        """The code of the language that it reads; "" if the run names none, or a server has not been asked."""
        return self.choice.chosen[0] or as_flag(self.model.languages[0])

    @property
    def target_lang(self) -> str:
        """The code of the language that it writes. A multilingual model's may be a list, as in "fr,de"."""
        return self.choice.chosen[1] or as_flag(self.model.languages[1])

    def __repr__(self) -> str:
        return f"<Translator {self.model.name}>"

    def into(self, target_lang: str, *, source_lang: str = "") -> "Translator":
        """The same model for one of its several target languages, as in `model.into("de").translate(texts)`."""
        return self.for_languages(source_lang, target_lang)

    def translate(
        self, texts: Iterable[str], *, glossary: Glossary | None = None, batch_size: int | None = None
    ) -> list[str]:
        """The best translation of each text."""
        return [row["translation"] for row in self._accepted("", {"text": as_texts(texts)}, glossary, batch_size)]

    def results(
        self, texts: Iterable[str], *, glossary: Glossary | None = None, batch_size: int | None = None
    ) -> list[Result]:
        """As `translate`, with more about each translation. A refused text gets an `error`, and raises nothing."""
        rows = self.with_glossary(glossary).without_reranker().in_batches("", {"text": as_texts(texts)}, batch_size)
        older: Row = {"match": 0.0, "warnings": ""}  # an export of an earlier release may lack some outputs
        return [Result(**older | {name: row[name] for name in Result._fields if name in row}) for row in rows]

    def alternatives(
        self, texts: Iterable[str], *, glossary: Glossary | None = None, batch_size: int | None = None
    ) -> list[list[Alternative]]:
        """The best translations of each text, best first. The search option `n_best` says how many."""
        rows = self._accepted("alternatives", {"text": as_texts(texts)}, glossary, batch_size)
        return [list(map(Alternative, row["translations"], row["scores"])) for row in rows]

    def alignments(
        self, texts: Iterable[str], *, glossary: Glossary | None = None, batch_size: int | None = None
    ) -> list[Alignment]:
        """Each text's translation, with a link from each of its words to the source word that it comes from."""
        rows = self._accepted("align", {"text": as_texts(texts)}, glossary, batch_size)
        return [Alignment(row["translation"], list(map(_link, row["alignment"].split()))) for row in rows]

    def scores(
        self, texts: Iterable[str], translations: Iterable[str], *, batch_size: int | None = None
    ) -> list[PairScore]:
        """How likely the model finds each of `translations` for the text with the same number."""
        columns = {"text": as_texts(texts), "translation": as_texts(translations)}
        return [PairScore(row["log_prob"], row["tokens"]) for row in self._accepted("score", columns, None, batch_size)]

    def sample(
        self, texts: Iterable[str], *, seed: int = 0, temperature: float = 1.0, batch_size: int | None = None
    ) -> list[str]:
        """A random translation of each text, or a language model's continuation of it.

        Text number i, from 0, is drawn with `seed + i`. A lower `temperature` is closer to greedy search.
        """
        columns = sampling_columns(as_texts(texts), seed, temperature)
        return list(map(text_of, self._accepted("sample", columns, None, batch_size)))

    def translate_file(
        self, input: FilePath, output: FilePath, *, glossary: Glossary | None = None, **flags: Any
    ) -> FileReport:
        """Translate lines, a document, a catalogue or a folder, or fill the empty targets of an XLIFF or PO file.

        Args:
            input: The file or folder to read; "-" is standard input. A file's ending says what it is.
            output: The file or folder to write; "-" is standard output. A file appears only when it is whole. A
                document, catalogue or folder that is there already is updated. "{lang}" stands for each language.
            glossary: As for `translate`.
            **flags: The translate command's flags about its output, such as `dry_run=True` or `report="report.json"`.

        Returns:
            How many `texts` needed a translation, and the line and error of each that was `refused`. The others are
            written. It also has the `counts`, what became of the `strings`, and a dry run's `pending` outputs.
        """
        flags = {"batch_size": self.model.batch_size, **flags, "input": input, "output": output}
        options = translating.FileOptions(**keyword_options(flags, [translating.FileOptions]))
        with_terms = self.with_glossary(glossary)
        return translate_all(lambda language: with_terms, options, self.choice.asked_target)

    def _accepted(self, mode: str, columns: Columns, glossary: Glossary | None, batch_size: int | None) -> list[Row]:
        return list(translator.accepted(self.with_glossary(glossary).in_batches(mode, columns, batch_size)))


def as_texts(texts: Iterable[Any]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise TypeError("give a list of strings, not one string")
    texts = list(texts)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("every text must be a str")
    return texts


def _link(text: str) -> tuple[int, int]:
    source, target = text.split("-")
    return int(source), int(target)


def load(path: FilePath, *, tune_process: bool = False, **options: Any) -> Translator:
    """Open a model for translating.

    Args:
        path: A run folder, an export, or a folder of numbered exports, of which the highest is used.
        tune_process: Call `nmt_tf.tune_process` first, for the speed that the commands have.
        **options: `target_lang`, `glossary`, `memory`, `ensemble`, `lm`, `lm_weight`, and the search flags of the
            translate command, such as `beam_size=8`. An export has its search built in, and refuses any that differ,
            except `beam_size=1`.
    """
    if tune_process:
        process.tune_process()
    loaded = Translator(model=path, **options)
    loaded.load_model(optimised=True)
    return loaded


def translate_files(**flags: Any) -> FileReport:
    """Translate or update a file, a folder or a tree of languages, with the flags of the translate command.

    Where `output` has "{lang}", any other flag may have it too, as in `model="models/{lang}"`.
    """
    file_flags = {name: flags.pop(name) for name in translating.FileOptions.rules() if name in flags}
    options = translating.FileOptions(**keyword_options(file_flags, [translating.FileOptions]))
    shared = functools.cache(lambda: Translator(**flags))

    def translator_for(language: str) -> Translator:
        own = {name: _for_language(value, language) for name, value in flags.items()} if language else flags
        return shared() if own == flags else Translator(**own)

    if "batch_size" not in file_flags and flags.get("server"):
        options = dataclasses.replace(options, batch_size=translating.SERVER_BATCH_SIZE)
    return translate_all(translator_for, options, flags.get("target_lang", ""))


def _for_language(value: Any, language: str) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_for_language(own, language) for own in value)
    return type(value)(str(value).replace(LANGUAGE, language)) if isinstance(value, str | Path) else value


def connect(url: str, **options: Any) -> Translator:
    """Translate through a running TF Serving or `Server`. This needs no TensorFlow.

    Args:
        url: The model's REST address, such as "http://localhost:8501/v1/models/nmt"; or several, joined by commas.
        **options: `timeout` in seconds, `retries`, `target_lang`, `glossary`, `memory`, `lm`, `lm_weight`, or
            `beam_size=1`.
    """
    return Translator(server=url, **options)


class Server:
    """The server of the serve command, in a thread of its own. It is listening once it has been made.

    As a context manager, it stops at the end of the block. It needs the `serve` extra.

    Args:
        model: A folder of numbered exports, a run folder or one export; or several, as a list or by name.
        **flags: Any other flag of the serve command. `port=0` picks a free port.

    Attributes:
        url: Its address, such as "http://127.0.0.1:8501".
    """

    def __init__(self, model: FilePath | Sequence[FilePath] | Mapping[str, FilePath] = "", **flags: Any) -> None:
        if isinstance(model, Mapping):
            model = [f"{name}={user_path(path)}" for name, path in model.items()]
        options = serving.ServeOptions(**keyword_options({"model": model, **flags}, [serving.ServeOptions]))
        options.require("model")
        with needing_extra("serve", "the server"):
            from nmt_tf.server.running import RunningServer
        self._running = RunningServer(options)
        self.url = self._running.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.wait()

    def stop(self) -> None:
        """Have it take no more requests, and end once it has answered those that it has. This returns at once."""
        self._running.stop()

    def wait(self) -> None:
        """Return when it has ended."""
        self._running.wait()


def scores(
    hypotheses: Iterable[str],
    references: Iterable[str] | Iterable[Sequence[str]],
    *,
    target_lang: str = "",
    lowercase: bool = False,
    tokenize: str = "auto",
) -> Scores:
    """Score translations as sacrebleu does.

    Args:
        hypotheses: The translations.
        references: One human translation for each. With several references, a list of such lists, as sacrebleu takes.
        target_lang: Picks BLEU's tokeniser, which matters for languages without spaces.
        lowercase: Ignore letter case.
        tokenize: One of sacrebleu's tokenisers, such as "intl" or "char", in place of the language's.

    Returns:
        A dict with "bleu", "chrf" and "ter", their 95% "margins", their "signatures", and the count of "sentences".
    """
    translations, given = (
        as_texts(hypotheses),
        as_texts(references) if isinstance(references, str) else list(references),
    )
    sets = [as_texts(each) for each in given] if given and not isinstance(given[0], str) else [as_texts(given)]
    for each in sets:
        if len(each) != len(translations) or not each:
            raise UserError(
                f"there are {len(translations):,} hypotheses and {len(each):,} references",
                "give one or more hypotheses, and a reference for each",
            )
    translating.EvaluationOptions(tokenize=tokenize)  # which refuses an unknown name
    return Scorer(target_lang, lowercase, tokenize).report(translations, sets)


def score_files(**flags: Any) -> Scores:
    """Score a file of translations, or a model on a test set, with the flags of the evaluate command.

    Returns:
        What `scores` does; for a language model, its "perplexity".
    """
    from nmt_tf.translation.evaluation import evaluate

    return evaluate(keyword_options(flags, (translating.EvaluationOptions, translating.ServerOptions, SearchConfig)))


def audit(**flags: Any) -> Report:
    """Check a corpus as training would, with the flags of the prepare command.

    Returns:
        The report. Its data has the (source, target) pairs of "train", "valid" and "test".
    """
    from nmt_tf.analysis.corpus_report import audit_corpus

    return audit_corpus(keyword_options(flags, (outputs.PreparationOptions, DataConfig)))


def align_sentences(
    sources: Iterable[str], targets: Iterable[str], encoder: "FilePath | Encoder | None" = None
) -> list[tuple[list[int], list[int]]]:
    """Find which sentences of a text and of its translation belong together.

    Args:
        sources: The text's sentences, in order.
        targets: Those of its translation.
        encoder: A multilingual sentence encoder, which makes fewer mistakes: a folder or a name, as for `--encoder`; or
            a function that gives an array with a row for each of a list of texts.

    Returns:
        The source numbers and the target numbers of each link, from 0 and in order. Every sentence is in one link, and
        a link's other side is empty if the sentence has no counterpart.
    """
    from nmt_tf.corpus.aligning import texts
    from nmt_tf.corpus.aligning.encoder import encoder_named

    encode = encoder if callable(encoder) else encoder_named(str(encoder or ""))
    links = texts.align_sentences(as_texts(sources), as_texts(targets), encode)
    return [(list(link.sources), list(link.targets)) for link in links]


def compare_runs(runs: Iterable[FilePath], **flags: Any) -> Report:
    """Compare `runs` on one test set, with the flags of the compare command. The data is their scores, by name."""
    from nmt_tf.analysis import comparison_report

    given = keyword_options({"output": "", **flags}, (analysis.ComparisonOptions, analysis.TestSetOptions))
    return comparison_report.compare_runs(list(runs), given)


def describe_vocabulary(input: FilePath, **flags: Any) -> Report:
    """Zipf's law in the file `input`, as `analyze vocabulary`. The data is the coverage and length for each size."""
    from nmt_tf.analysis import vocabulary_report

    given = keyword_options({"output": "", **flags, "input": input}, [analysis.VocabularyOptions])
    return vocabulary_report.describe_vocabulary(given)


def discover_words(
    text: FilePath,
    translation: FilePath,
    output_dir: FilePath,
    *,
    on_step: "Callable[[StepReport], object] | None" = None,
    **flags: Any,
) -> Report:
    """Find the words of unsegmented `text` from its `translation`, as `analyze segment`. The data is each line's words.

    This trains small models in `output_dir`, and calls `on_step` as `Run.train` does.
    """
    from nmt_tf.analysis import segmentation

    flags |= {"text": text, "translation": translation, "output_dir": output_dir}
    return segmentation.discover_words(keyword_options(flags, [analysis.SegmentationOptions]), on_step)
