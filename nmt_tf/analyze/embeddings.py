"""Nearest neighbours, analogies, a plot, and the vectors for other tools."""

import dataclasses
from typing import TYPE_CHECKING, Any

from nmt_tf.cli.command import Command, refuse_without, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import require_page_name, write_text
from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, new_folder, user_path

if TYPE_CHECKING:
    from nmt_tf.analysis.table import Table
    from nmt_tf.analysis.word_vectors import WordVectors

_TASKS = ("words", "analogy", "questions", "output", "word2vec", "projector")


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Embeddings (give one or more of --words, --analogy, --questions, --output, --word2vec and --projector)"""

    model: str = option("", "A run folder.")
    words: str = option("", "List the neighbours of these words, separated by spaces or commas.")
    analogy: str = option("", "Three words, as in man,king,woman: the first is to the second as the third is to what?")
    neighbours: int = option(8, "Tokens listed for each word, and for the analogy.", minimum=1, maximum=100)
    questions: str = option("", "Score a file of analogies, with four words on each line.")
    output: str = option("", "A page that plots --words and their neighbours, or else the first tokens that are words.")
    plotted: int = option(150, "How many of those first tokens.", minimum=2, maximum=2000)
    word2vec: str = option("", "Write the vectors to this file, in word2vec's text format.")
    projector: str = option("", "Write them to this new folder, for tensorboard --logdir.")


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _check(options: _Options, given: dict[str, Any]) -> None:
    require(options, "model")
    if not any(getattr(options, name) for name in _TASKS):
        raise UserError(f"give one or more of {', '.join(f'--{name}' for name in _TASKS)}")
    if options.analogy and len(_words(options.analogy)) != 3:
        raise UserError(f"--analogy={options.analogy} must be three words, as in man,king,woman")
    refuse_without(given, "output", "plotted")
    refuse_without(given, "analogy" if options.analogy else "words", "neighbours")
    if options.words and "plotted" in given:
        raise UserError("--plotted has no effect with --words; give --neighbours")
    if options.output:
        require_page_name(options.output)


def _explore(given: dict[str, Any]) -> None:
    from nmt_tf.analysis.subject import Subject
    from nmt_tf.analysis.word_vectors import WordVectors, read_questions

    options = _Options.pick(given)
    _check(options, given)
    subject = Subject(options.model)
    sections = read_questions(user_path(options.questions)) if options.questions else None
    projector = new_folder(options.projector, "--projector") if options.projector else None
    start_tensorflow()
    vectors = WordVectors.of(subject)
    words, analogy = _words(options.words), _words(options.analogy)
    rows, terms, shown = vectors.rows(words), vectors.rows(analogy), list(words)
    for word, row in zip(words, rows, strict=True):
        nearest = vectors.nearest([row], [], options.neighbours)
        shown += (label for label, _ in nearest)
        _list(f"{word}:", nearest)
    if analogy:
        _list("{} is to {} as {} is to:".format(*analogy), vectors.nearest(terms[1:], terms[:1], options.neighbours))
    if sections:
        print(_scores(vectors, sections))
    if options.output:
        shown = shown or vectors.first_words(options.plotted)
        write_text(options.output, _plot(vectors, list(dict.fromkeys(shown))))
    if options.word2vec:
        write_text(options.word2vec, vectors.word2vec())
    if projector:
        projector.parent.mkdir(parents=True, exist_ok=True)
        with atomic(projector) as scratch:
            scratch.mkdir()
            for name, text in vectors.projector_files().items():
                (scratch / name).write_text(text, encoding="utf-8")


def _list(title: str, nearest: list[tuple[str, float]]) -> None:
    print(title, *(f"  {cosine:5.2f}  {label}" for label, cosine in nearest), sep="\n")


def _scores(vectors: "WordVectors", sections: dict[str, list[list[str]]]) -> "Table":
    from nmt_tf.analysis.table import Table

    counts = [(name, len(questions), *vectors.answer(questions)) for name, questions in sections.items()]
    _, totals, known, answered = zip(*counts, strict=True)
    counts.append(("all", sum(totals), sum(known), sum(answered)))
    rows = [
        [name, f"{total:,}", f"{asked:,}", f"{right:,}", f"{right / asked:.1%}" if asked else ""]
        for name, total, asked, right in counts
    ]
    note = "A question is asked if each of its words is one token, in any letter case."
    return Table("Analogies", ["section", "questions", "asked", "right", "share"], rows, [note])


def _plot(vectors: "WordVectors", labels: list[str]) -> str:
    from nmt_tf.analysis import page, pictures

    note = page.note("The first two principal components of these tokens' vectors. ## marks the rest of a word.")
    return page.whole("Embeddings", [note, pictures.word_map(vectors.plane(vectors.rows(labels)), labels)])


COMMAND = Command("nmt_tf.analyze embeddings", __doc__, (_Options,), _explore)
