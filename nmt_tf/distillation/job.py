"""The whole of `nmt_tf.distill`: translate the text, train the student, export it, and compare the two."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nmt_tf.config.architecture import MODEL_CONFIGS, Architecture
from nmt_tf.config.cluster import Worker
from nmt_tf.config.data import FILE_OPTIONS, DataConfig
from nmt_tf.config.distillation import NOT_FOR_A_STUDENT, DistillationOptions
from nmt_tf.config.lists import as_flag
from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.loading import read_split
from nmt_tf.corpus.memory import load_memory, read_memory
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.sources import read_options
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.distillation.cutting_down import can_be_cut_down, cut_down_options, general_text, in_turns
from nmt_tf.distillation.lessons import Lessons, in_teaching_order, read_sources
from nmt_tf.distillation.teacher import Teacher
from nmt_tf.errors import UserError
from nmt_tf.export.exporting import lexicon_from
from nmt_tf.export.litert import check_convertible, is_convertible, is_small_enough
from nmt_tf.files import user_path, write_json
from nmt_tf.formats import write_pairs
from nmt_tf.formats.glossary import Glossary, terms_of
from nmt_tf.formats.languages import are_same
from nmt_tf.runs.exports import check_export_dir
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training.job import HeadStart, Job, OnStep
from nmt_tf.training.judging import scorer_for
from nmt_tf.training.result import TrainingResult
from nmt_tf.training.standing import standing
from nmt_tf.translation.run_model import RunModel

_log = logging.getLogger(__name__)
_ABOUT_FILES = {"columns", "sheet", *FILE_OPTIONS}  # training reads only the copies in the run folder
_MOST_OWN_LINES = 2_000_000  # of the teacher's training text, as they are held in memory
_SEARCH_KEPT = ("protect", "split_sentences", "max_source_length", "max_length_ratio", "max_output_length")


def distil(
    run: RunFolder, export_dir: Path, options: Mapping[str, Any], glossary: Glossary | None, on_step: OnStep | None
) -> TrainingResult:
    if Worker.from_environment().of > 1:
        raise UserError("distillation runs on one worker", "unset TF_CONFIG")
    if unfit := sorted(options.keys() & NOT_FOR_A_STUDENT):
        raise UserError(f"--{unfit[0]} does not apply to a student", "remove it, and give the text as --text")
    check_export_dir(export_dir, run)
    with run.claimed():
        lessons = Lessons.of(run)
        lessons.flags |= (new := _with_absolute_paths(options))
        teacher = _teacher(lessons, is_given="teacher" in new)
        if teacher and not run.is_started():
            if not lessons.lines:
                lessons.is_cut_down = can_be_cut_down(teacher, lessons.flags)
            given = _student_options(teacher, _for_training(lessons.flags), lessons.is_cut_down)
            config = RunConfig.from_options(given)
        else:
            config = run.config().resumed_with(given := _for_training(new))
        if glossary is not None:
            lessons.terms = terms_of(glossary, config.data.direction)
        scorer_for(config)  # which may lack the language's tokeniser
        own = lessons.options()
        if lessons.flags.get("litert"):
            check_convertible(config)
        elif not is_convertible(config) or (lessons.is_cut_down and not is_small_enough(_weights_of(run, teacher))):
            own = dataclasses.replace(own, litert=False)
        if config.training.xla:
            _log.warning("--xla compiles training, and is meant for GPUs. For a compiled search, use export --xla.")
        data = dataclasses.replace(
            config.data, columns=lessons.flags.get("columns", ()), sheet=lessons.flags.get("sheet", "")
        )
        sets = _sets(run, teacher, data, given)
        if teacher and ("text" in new or not lessons.is_whole):
            scored = {source for split in ("valid", "test") for source, _ in sets.get(split) or ()}
            lessons.translate(teacher, _sources(lessons, own.text, teacher, data), scored, own, config)
        lessons.save()

        given = {name: value for name, value in given.items() if name not in _ABOUT_FILES}
        given |= _written(run, sets) | {"train": (str(run.distilled_file("train")),)} | lessons.time_left()
        head_start = _head_start(teacher, lessons.flags, lessons.is_cut_down) if teacher else None
        job = Job.prepare(run, given, head_start, lessons.terms, teacher.runs[0].credit() if teacher else None)
        result = job.carry_out(
            export_dir, Worker.from_environment(), on_step, lambda: _shortlist(job, own.shortlist), own.litert
        )
        _compare(result, teacher, job)
        return result


def _with_absolute_paths(options: Mapping[str, Any]) -> dict[str, Any]:
    """As in training, --data_dir is where the paths of text start."""
    values, start = dict(options), user_path(options.get("data_dir", "")).absolute()
    for name in values.keys() & {"teacher", "text", *FILE_OPTIONS}:
        folder = Path.cwd() if name == "teacher" else start
        values[name] = tuple(str(folder / user_path(each)) for each in values[name])
    return values | {"data_dir": str(start)} if values.get("data_dir") else values


def _weights_of(run: RunFolder, teacher: Teacher | None) -> list[Path]:
    """The teacher's, or if it is gone, a checkpoint of the student's."""
    return teacher.model.model_files() if teacher else sorted(run.checkpoint_dir.glob("step-*"))[-1:]


def _for_training(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in {*DistillationOptions.rules(), "data_dir"}}


def _teacher(lessons: Lessons, is_given: bool) -> Teacher | None:
    """A student that has a checkpoint can do without it."""
    (own := lessons.options()).require("teacher")
    try:
        teacher = Teacher.find(own.teacher, lessons.flags.get("protect"))
        lessons.require_same("teacher", teacher.checksum())
    except UserError as error:
        if not any(lessons.run.checkpoint_dir.glob("step-*")):
            raise
        if is_given:
            raise UserError(error.cause, "drop --teacher, as the student no longer needs it") from None
        _log.warning(f"The teacher will not be scored ({error.cause}).")
        return None
    return teacher


def _student_options(teacher: Teacher, given: Mapping[str, Any], is_cut_down: bool) -> dict[str, Any]:
    old, model = teacher.config, Architecture.pick(given).model
    MODEL_CONFIGS[model].TASK.require(TRANSLATION, f"--model={model}", "give a translator's architecture")
    options: dict[str, Any] = {"beam_size": 1} | {name: getattr(old.search, name) for name in _SEARCH_KEPT}
    if is_cut_down:
        given = {name: value for name, value in given.items() if name != "ssru"}  # which can only be off here
        options |= cut_down_options(teacher, given)
    elif model == "transformer":
        options["preset"] = "student"
    if old.data.is_multilingual:
        raise UserError("the teacher has several pairs of languages", "first fine-tune it on one, with --init_from")
    if teacher.vocabulary.source.prefixes() and not teacher.vocabulary.source.default_prefix:
        raise UserError("the teacher has several target languages", "convert it again with --target_lang")
    for side in ("source_lang", "target_lang"):
        options[side] = own = getattr(old.data, side)
        if own and not are_same(own, given.get(side, own)):
            raise UserError(
                f"--{side}={as_flag(given[side])} contradicts the teacher, which has {as_flag(own)}", "drop the flag"
            )
    if _head_start(teacher, given, is_cut_down):
        options |= {"vocab_size": old.data.vocab_size, "vocab_type": old.data.vocab_type}
    elif frozen := [name for name in ("freeze_embeddings", "freeze_encoder") if given.get(name)]:
        raise UserError(f"--{frozen[0]} needs the teacher's weights, and this student starts without", "remove it")
    options["stop_loops"] = (options | dict(given)).get("vocab_type") != "char"  # pairs of letters rightly recur
    return options | {"tokenize": old.training.tokenize} | dict(given)


def _head_start(teacher: Teacher, given: Mapping[str, Any], is_cut_down: bool) -> HeadStart | None:
    """A pretrained model's vocabulary is too large for a student of another shape, which then learns its own."""
    if not is_cut_down and (teacher.is_pretrained or given.keys() & {"vocab_size", "vocab_type", "text_policy"}):
        return None
    return HeadStart(teacher.vocabulary, teacher.policy, teacher.initialise, is_cut_down)


def _sets(
    run: RunFolder, teacher: Teacher | None, data: DataConfig, given: Mapping[str, Any]
) -> dict[str, Pairs | None]:
    """The validation set, test set and memory that `given` names. A new student has the teacher's for the others."""
    sets: dict[str, Pairs | None] = {}
    source = None if run.is_started() else teacher
    for split in ("valid", "test"):
        if given.keys() & set(DataConfig.file_options(split)):
            sets[split] = read_split(data, split)
        elif source and source.corpus:
            sets[split] = getattr(source.corpus, split)
    if "memory" in given:
        sets["memory"] = read_memory(given["memory"], read_options(data)) if given["memory"] else None
    elif source:
        sets["memory"] = load_memory(source.runs[0].memory_file)
    if run.is_started() and "valid" in sets and sets.pop("valid") != read_split(run.config().data, "valid"):
        raise UserError(f"the validation text differs from what {run.path} was started with", "drop the flag")
    return sets


def _written(run: RunFolder, sets: Mapping[str, Pairs | None]) -> dict[str, tuple[str, ...]]:
    """Copy `sets` into the run folder, and give the options that name them."""
    for name, pairs in sets.items():
        if pairs:
            write_pairs(run.distilled_file(name), pairs, ("", ""))
    return {name: (str(run.distilled_file(name)),) if pairs else () for name, pairs in sets.items()}


def _sources(lessons: Lessons, text: tuple[str, ...], teacher: Teacher, data: DataConfig) -> list[str]:
    if lessons.is_cut_down:
        texts: list[Iterable[str]] = [read_sources([name], read_options(data)) for name in text]
        sources = in_turns(map(in_teaching_order, texts or [general_text(teacher, lessons.flags.get("data_dir", ""))]))
    elif text:
        sources = in_teaching_order(read_sources(text, read_options(data)))
    elif teacher.corpus:
        sources = in_teaching_order(joined(teacher.corpus.sample(_MOST_OWN_LINES)).sources)
    else:
        raise UserError("the teacher has no training text of its own", "give --text")
    if not sources:
        raise UserError(f"{as_flag(text)}: empty", "give one sentence on each line")
    return sources


def _shortlist(job: Job, size: int) -> None:
    """It is learned from the teacher's translations, as those are what the student writes."""
    run = job.run
    if not size:
        run.shortlist_file.unlink(missing_ok=True)
    elif not (stored := Lexicon.of_run(run)) or stored.size != size:
        lexicon_from(job.corpus, run, size).save(run.shortlist_file)


def _compare(result: TrainingResult, teacher: Teacher | None, job: Job) -> None:
    run, pairs = job.run, job.corpus.test or job.corpus.valid
    if job.corpus.has_held_out and not job.corpus.test:
        _log.warning("The references are the teacher's own translations. For real scores, give --valid or --test.")
    student, scorer = RunModel.open([run], {}, memory=()).holding(terms={}), scorer_for(run.config())
    theirs = [standing("teacher", teacher.model, pairs, scorer)] if teacher else []
    result.standings = [*theirs, standing("student", student, pairs, scorer)]
    write_json(run.scores_file, run.scores() | {"distillation": [each._asdict() for each in result.standings]})
