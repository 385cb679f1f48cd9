"""Nearest neighbours, analogies, a plot, and the vectors for other tools."""

from collections.abc import Mapping
from typing import Any

from nmt_tf.analysis import page, pictures
from nmt_tf.analysis.inspected_run import InspectedRun
from nmt_tf.analysis.report import Report
from nmt_tf.analysis.table import Table
from nmt_tf.analysis.word_vectors import WordVectors, read_questions
from nmt_tf.config.analysis import EmbeddingsOptions
from nmt_tf.config.lists import as_flag
from nmt_tf.config.options import refuse_without
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, new_folder, user_path
from nmt_tf.formats.streams import require_page_name, write_text
from nmt_tf.vocabulary.projector import projector_files


def _check(options: EmbeddingsOptions, given: Mapping[str, Any]) -> None:
    options.require("model")
    if options.analogy and len(options.analogy) != 3:
        raise UserError(f"--analogy={as_flag(options.analogy)} must be three words", "write them as in man,king,woman")
    refuse_without(given, "output", "plotted")
    refuse_without(given, "analogy" if options.analogy else "words", "neighbours")
    if options.words and "plotted" in given:
        raise UserError("--plotted has no effect with --words", "give --neighbours")
    if options.output:
        require_page_name(options.output)


def explore_embeddings(given: Mapping[str, Any]) -> Report:

    options = EmbeddingsOptions.pick(given)
    _check(options, given)
    inspected = InspectedRun(options.model)
    sections = read_questions(user_path(options.questions)) if options.questions else None
    projector = new_folder(options.projector, "--projector") if options.projector else None
    vectors = WordVectors.of(inspected)
    words, analogy = options.words, options.analogy
    rows, terms, shown = vectors.rows(words), vectors.rows(analogy), list(words)
    printed = []
    for word, row in zip(words, rows, strict=True):
        nearest = vectors.nearest([row], [], options.neighbours)
        shown += (label for label, _ in nearest)
        printed.append(_listed(f"{word}:", nearest))
    if analogy:
        nearest = vectors.nearest(terms[1:], terms[:1], options.neighbours)
        printed.append(_listed("{} is to {} as {} is to:".format(*analogy), nearest))
    if sections:
        printed.append(str(_scores(vectors, sections)))
    drawn = _plot(vectors, list(dict.fromkeys(shown or vectors.first_words(options.plotted))))
    if options.output:
        write_text(options.output, drawn)
    if options.word2vec:
        write_text(options.word2vec, vectors.word2vec())
    if projector:
        projector.parent.mkdir(parents=True, exist_ok=True)
        with atomic(projector) as scratch:
            scratch.mkdir()
            for name, text in projector_files(vectors.labels, vectors.vectors).items():
                (scratch / name).write_text(text, encoding="utf-8")
    return Report("\n".join(printed), drawn, dict(zip(vectors.labels, vectors.vectors, strict=True)))


def _listed(title: str, nearest: list[tuple[str, float]]) -> str:
    return "\n".join([title, *(f"  {cosine:5.2f}  {label}" for label, cosine in nearest)])


def _scores(vectors: WordVectors, sections: dict[str, list[list[str]]]) -> Table:

    counts = [(name, len(questions), *vectors.answer(questions)) for name, questions in sections.items()]
    _, totals, known, answered = zip(*counts, strict=True)
    counts.append(("all", sum(totals), sum(known), sum(answered)))
    rows = [
        [name, f"{total:,}", f"{asked:,}", f"{right:,}", f"{right / asked:.1%}" if asked else ""]
        for name, total, asked, right in counts
    ]
    note = "A question is asked if each of its words is one token, in any letter case."
    return Table("Analogies", ["section", "questions", "asked", "right", "share"], rows, [note])


def _plot(vectors: WordVectors, labels: list[str]) -> str:

    note = page.note("The first two principal components of these tokens' vectors. ## marks the rest of a word.")
    return page.whole("Embeddings", [note, pictures.word_map(vectors.plane(vectors.rows(labels)), labels)])
