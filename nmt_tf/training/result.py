"""Scoring the export that ends a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.files import write_json
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.figures import in_words
from nmt_tf.scoring.metrics import Scores
from nmt_tf.training.judging import Evaluation, full_scores, quick_scores, scorer_for
from nmt_tf.training.standing import Standing
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.model import Model
from nmt_tf.translation.run_model import RunModel
from nmt_tf.translation.translator import Translator


class Change(NamedTuple):
    """What fine-tuning did to one domain's scores."""

    domain: str
    pairs: int
    bleu_before: float
    chrf_before: float
    bleu_after: float
    chrf_after: float


class TrainingResult(Scores):
    """The scores of a run's export. "split" is "test", or "validation" where there is no test set.

    Attributes:
        export: The folder of the SavedModel. If the export was skipped, it is None, and the scores are validation's.
        examples: A few of the texts that it wrote, each as a dict of labelled texts.
        changes: After fine-tuning, the scores before and after, for the new domain and for the old one.
        standings: After distillation, the scores, speed and size of the teacher and of the student.
        text_to_try: An input for the model.
    """

    export: Path | None
    examples: list[dict[str, str]]
    changes: list[Change]
    standings: Sequence[Standing] = ()
    text_to_try: str
    flags_to_try: str  # that the translate command needs for this kind of model
    scored_on: str  # in words, such as "1,000 test pairs"


def validation_result(run: RunFolder, corpus: Corpus) -> TrainingResult:
    """What validation found for the selected weights. Nothing is translated again."""
    scores, task = run.scores(), run.config().task
    figures = {name: scores[scores["selected"]][name] for name in task.metrics}
    result = TrainingResult({"split": "validation", **figures}, in_words(figures))
    result.export, result.examples, result.changes = None, [], []
    result.text_to_try = corpus.valid.sources[0] if task == TRANSLATION else corpus.valid.targets[0].split()[0]
    result.flags_to_try = "" if task == TRANSLATION else " --sample"
    result.scored_on = f"{len(corpus.valid):,} validation {corpus.unit}"
    return result


def score_export(
    run: RunFolder, export: Path, corpus: Corpus, old_test: Pairs | None, memory: Pairs | None
) -> TrainingResult:
    """The scores also go into the run's scores.json."""
    split, pairs = ("test", corpus.test) if corpus.test else ("validation", corpus.valid)
    model: Model = ExportModel(export, {})
    may_be_held_out, about_memory = (
        corpus.has_held_out or run.distillation_dir.is_dir(),
        "",
    )  # a student's, by its teacher
    if memory and split == "validation" and may_be_held_out:  # the memory would simply return these pairs
        others = memory.where(~memory.map(as_one_line).shares_a_side_with(pairs))
        model, about_memory = (
            RunModel.open([run], {}).holding(memory=others),
            ", which were taken out of the memory for this",
        )
    elif memory:
        held = pairs.has_source_in(set(map(as_one_line, memory.sources))).sum()
        about_memory = f", of which the memory holds {held:,}"
    translator = Translator(model)
    evaluation = full_scores(translator, pairs, scorer_for(run.config()))
    result = TrainingResult({"split": split, **evaluation.scores}, str(evaluation.scores))
    result.export, result.examples, result.text_to_try = export, evaluation.examples, evaluation.text_to_try
    result.flags_to_try = "" if model.task == TRANSLATION else " --sample"
    result.scored_on = f"{len(pairs):,} {split} {corpus.unit}{about_memory}"
    result.changes = _changes(run, translator, evaluation, pairs, old_test) if run.origin.is_started() else []
    changes = {"fine_tuning": [change._asdict() for change in result.changes]} if result.changes else {}
    write_json(run.scores_file, run.scores() | {"export": result} | changes)
    return result


def _changes(
    run: RunFolder, after: Translator, new: Evaluation, new_test: Pairs, old_test: Pairs | None
) -> list[Change]:
    before, scorer = Translator(RunModel.open([run.origin], vars(after.model.search))), scorer_for(run.config())

    def scores(translator: Translator, pairs: Pairs) -> tuple[float, float]:
        figures, _ = quick_scores(translator, pairs, scorer)
        return figures["bleu"], figures["chrf"]

    changes = [Change("new", len(new_test), *scores(before, new_test), new.scores["bleu"], new.scores["chrf"])]
    if old_test:
        changes.append(Change("old", len(old_test), *scores(before, old_test), *scores(after, old_test)))
    return changes
