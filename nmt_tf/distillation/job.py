"""The whole of `nmt_tf.distill`: translate the text, train the student, export it, and compare the two."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt_tf.config.architecture import MODEL_CONFIGS, Architecture
from nmt_tf.config.cluster import Worker
from nmt_tf.config.data import file_list, from_data_dir
from nmt_tf.config.distillation import NOT_FOR_A_STUDENT, DistillationOptions
from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.loading import read_split
from nmt_tf.corpus.memory import read_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.lexicon import Lexicon, learn_lexicon
from nmt_tf.distillation.lessons import Lessons, in_teaching_order, read_sources
from nmt_tf.distillation.teacher import Teacher
from nmt_tf.errors import UserError, writing_to
from nmt_tf.files import user_path, write_json
from nmt_tf.formats import write_pairs
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.glossary import Glossary, terms_of
from nmt_tf.formats.languages import is_same
from nmt_tf.runs.exports import check_export_dir
from nmt_tf.runs.folder import RunFolder
from nmt_tf.serving.built_in import BuiltIn
from nmt_tf.serving.stored_model import StoredModel
from nmt_tf.serving.tasks import behaviour_of
from nmt_tf.text.vocabulary import Vocabulary
from nmt_tf.training.job import HeadStart, Job, OnStep
from nmt_tf.training.result import TrainingResult
from nmt_tf.training.standing import standing

_log = logging.getLogger(__name__)
_TEACHERS_SHARE = 0.5  # the most of --max_minutes that goes to translating
_CLOSING_SHARE, _CLOSING_MINUTES = 0.2, 3  # the lesser is kept for starting, the export and the comparison
_LEAST_MINUTES = 0.01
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
        lessons = _lessons(run, options)
        teacher = Teacher.find(lessons.teacher)
        given = {name: value for name, value in options.items() if name not in DistillationOptions.rules()}
        given = _after_a_move(run) | given if run.is_started() else _student_options(teacher, given)
        config = run.config().resumed_with(given) if run.is_started() else RunConfig.from_options(given)
        terms = terms_of(glossary, (config.data.source_lang, config.data.target_lang))
        if not run.is_started():
            given |= _prepare(lessons, teacher, config, has_own_memory="memory" in given)
        lessons.save()

        given |= {"train": str(lessons.file), **_time_left(lessons)}
        job = Job.prepare(run, given, _head_start(teacher, options), terms)
        result = job.carry_out(export_dir, Worker.from_environment(), on_step, lambda: _shortlist(job, lessons))
        _compare(result, teacher, job)
        return result


def _lessons(run: RunFolder, options: Mapping[str, Any]) -> Lessons:
    """What the run has so far, with this command's flags in place of the stored ones."""
    lessons, own = Lessons.of(run), DistillationOptions.pick(options)
    start = user_path(options.get("data_dir", "")).absolute()
    text = ",".join(str(start / user_path(name)) for name in file_list(own.text))
    if lessons.is_whole and text not in ("", lessons.text):
        raise UserError(
            f"{run.path} has learned from other text than --text", "drop the flag or choose a new --run_dir"
        )
    lessons.teacher = ",".join(str(user_path(name).absolute()) for name in file_list(own.teacher)) or lessons.teacher
    lessons.text, lessons.max_minutes = text or lessons.text, options.get("max_minutes", lessons.max_minutes)
    if "shortlist" in options or lessons.shortlist is None:
        lessons.shortlist = own.shortlist
    DistillationOptions(teacher=lessons.teacher).require("teacher")
    return lessons


def _after_a_move(run: RunFolder) -> dict[str, str]:
    """The stored options that name a file in the run folder, wherever that folder now is."""
    stored = run.config().options()
    paths = {name: _taken_file(run, name) for name in ("valid", "test", "memory")}
    return {name: str(path) for name, path in paths.items() if Path(stored[name]).parts[-2:] == path.parts[-2:]}


def _taken_file(run: RunFolder, option: str) -> Path:
    return run.distillation_dir.absolute() / f"{option}.jsonl"


def _student_options(teacher: Teacher, given: Mapping[str, Any]) -> dict[str, Any]:
    old, model = teacher.config, Architecture.pick(given).model
    MODEL_CONFIGS[model].TASK.require(TRANSLATION, f"--model={model}", "give a translator's architecture")
    options: dict[str, Any] = {"beam_size": 1} | {name: getattr(old.search, name) for name in _SEARCH_KEPT}
    if model == "transformer":
        options["preset"] = "student"
    for side in ("source_lang", "target_lang"):
        options[side] = own = getattr(old.data, side)
        if own and not is_same(own, given.get(side, own)):
            raise UserError(f"--{side}={given[side]} contradicts the teacher, which has {own}", "drop the flag")
    if _head_start(teacher, given):
        options |= {"vocab_size": old.data.vocab_size, "vocab_type": old.data.vocab_type}
    return options | {"tokenize": old.training.tokenize} | from_data_dir(given)


def _head_start(teacher: Teacher, given: Mapping[str, Any]) -> HeadStart | None:
    """A pretrained model's vocabulary is too large for a student, which then learns its own."""
    if teacher.runs[0].credit() or given.keys() & {"vocab_size", "vocab_type", "text_policy"}:
        return None
    return HeadStart(teacher.vocabulary, teacher.initialise)


def _prepare(lessons: Lessons, teacher: Teacher, config: RunConfig, has_own_memory: bool) -> dict[str, str]:
    """Check all the input, have the text translated, and give the options that name what was taken from the teacher."""
    data, taken = config.data, dict[str, Pairs | None]()
    options = ReadOptions(data.source_lang, data.target_lang, data.columns, data.sheet)
    behaviour_of(config.task).scorer(config)
    for split in ("valid", "test"):
        if not read_split(data, split) and teacher.corpus:
            taken[split] = getattr(teacher.corpus, split)
    if not has_own_memory:
        taken["memory"] = teacher.stored.memory()
    elif config.memory.memory:
        read_memory(config.memory.memory, options)
    if not lessons.is_whole:
        if not (lessons.text or teacher.corpus):
            raise UserError("the teacher has no training text of its own", "give --text")
        own = (
            read_sources(lessons.text, options) if lessons.text or not teacher.corpus else teacher.corpus.train.sources
        )
        if not (sources := in_teaching_order(own)):
            raise UserError(f"{lessons.text}: empty", "give one sentence on each line")
        credit = teacher.runs[0].credit()
        lessons.teacher_credit = f"{credit.model}, whose licence is {credit.licence}" if credit else ""
        with writing_to(lessons.run.path):
            lessons.translate(teacher, sources, 60 * _TEACHERS_SHARE * lessons.max_minutes or math.inf)
    files = {name: _taken_file(lessons.run, name) for name, pairs in taken.items() if pairs}
    for name, path in files.items():
        write_pairs(path, taken[name] or (), options.languages)
    return {name: str(path) for name, path in files.items()}


def _time_left(lessons: Lessons) -> dict[str, float]:
    if not (minutes := lessons.max_minutes):
        return {"max_minutes": 0.0} if lessons.run.is_started() else {}
    closing = min(_CLOSING_MINUTES, _CLOSING_SHARE * minutes)
    return {"max_minutes": max(_LEAST_MINUTES, round(minutes - closing - lessons.seconds / 60, 2))}


def _shortlist(job: Job, lessons: Lessons) -> None:
    """It is learned from the teacher's translations, as those are what the student writes."""
    run, size = job.run, lessons.shortlist
    if not size:
        run.shortlist_file.unlink(missing_ok=True)
    elif BuiltIn(lexicon=Lexicon.of_run(run)).sizes()["shortlist"] != size:
        seen = job.policy.seen(job.corpus.train, job.config.search.protect).pairs
        learn_lexicon(seen, Vocabulary.of_run(run), size).save(run.shortlist_file)


def _compare(result: TrainingResult, teacher: Teacher, job: Job) -> None:
    run, pairs = job.run, job.corpus.test or job.corpus.valid
    if job.corpus.has_held_out and not job.corpus.test:
        _log.warning("The references are the teacher's own translations. For real scores, give --valid or --test.")
    student, scorer = StoredModel.find(run.path, {}), behaviour_of(TRANSLATION).scorer(run.config())
    result.standings = [
        standing("teacher", teacher.stored, teacher.translator, pairs, scorer),
        standing("student", student, student.load(BuiltIn()), pairs, scorer),
    ]
    write_json(run.scores_file, run.scores() | {"distillation": [each._asdict() for each in result.standings]})
