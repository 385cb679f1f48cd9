"""Whether a model keeps what a sentence means: minimal pairs, general text, a glossary's terms, and the warnings."""

import argparse
import collections
import gzip
import json
import random
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import sacrebleu

import nmt_tf
from benchmarks.minimal_pairs import Case, minimal_pairs
from nmt_tf.api import Result
from nmt_tf.corpus.memory import read_memory
from nmt_tf.formats.entries import ReadOptions

_TERMS_FOR_TUNING = 100  # lines
_FEWEST_WORDS = 3


def _model(options: argparse.Namespace, **flags: object) -> nmt_tf.Translator:
    return nmt_tf.Translator(model=options.model, engine=options.engine, glossary=None, **flags)


def pairs(options: argparse.Namespace) -> None:
    """English to French. Each side is translated alone, and with the other side as the memory."""
    plain = _model(options, memory="")
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for side in (0, 1):
        cases = list(dict.fromkeys(pair[side] for pair in minimal_pairs()))
        texts = [case.english for case in cases]
        with tempfile.TemporaryDirectory() as folder:
            twins = (pair[1 - side] for pair in minimal_pairs())
            lines = (json.dumps({"en": twin.english, "fr": twin.french}) + "\n" for twin in twins)
            (memory := Path(folder, "twins.jsonl")).write_text("".join(lines))
            alone = plain.results(texts)
            misled = _model(options, memory=memory).results(texts) if options.memory else alone
        for case, first, second in zip(cases, alone, misled, strict=True):
            is_right = case.accepts(first.translation)
            turns = is_right and not case.accepts(second.translation)
            own = {"cases": 1, "right": is_right, "warned": not is_right and bool(first.warnings), "turned": turns}
            counts[case.kind].update({name: int(flag) for name, flag in own.items()})
            if options.show and (turns or not is_right):
                _show(case, second if turns else first, "with the memory" if turns else "alone")
    counts["all"] = sum(counts.values(), collections.Counter())
    print("| kind | cases | right | wrong, with a warning | turned wrong by the memory |\n|---|---|---|---|---|")
    for kind, own in counts.items():
        print(f"| {kind} | {own['cases']} | {own['right']} | {own['warned']} | {own['turned']} |")


def _show(case: Case, result: Result, how: str) -> None:
    print(f"{how}: {case.english} -> {result.translation} [{result.warnings}]")


def general(options: argparse.Namespace) -> None:
    """BLEU on general/SPLIT, English to French, with both apostrophes scored alike."""
    sides = (_lines(options.data_dir / "general" / f"{options.split}.{code}.gz") for code in ("en", "fr"))
    rows = list(zip(*sides, strict=True))
    rows = random.Random(0).sample(rows, min(len(rows), options.most))
    translations = _model(options, memory="").translate([source for source, _ in rows])
    for name, pattern in (("all", ""), ("with digits", r"\d")):
        own = [(text, row[1]) for text, row in zip(translations, rows, strict=True) if re.search(pattern, row[0])]
        texts, references = ([pair[side].replace("’", "'") for pair in own] for side in (0, 1))
        print(f"{name}, {len(own):,} sentences: BLEU {sacrebleu.corpus_bleu(texts, [references]).score:.2f}")
    if options.show:
        print(*(f"{source}\n  {text}" for (source, _), text in zip(rows, translations, strict=True)), sep="\n")


def terms(options: argparse.Namespace) -> None:
    """English to German, for an export. Each sentence is sent alone with its own terms, and without them."""
    rows = list(map(json.loads, _lines(options.data_dir / "terms" / "en_de.jsonl.gz")))
    rows = rows[:_TERMS_FOR_TUNING] if options.split == "valid" else rows[_TERMS_FOR_TUNING:]
    model = nmt_tf.load(options.model, engine=options.engine)
    texts: dict[str, list[str]] = collections.defaultdict(list)
    seconds: dict[str, list[float]] = collections.defaultdict(list)
    for row in rows:
        for name, glossary in (("without", None), ("with", row["proper"])):
            began = time.perf_counter()
            texts[name] += model.translate([row["en"]], glossary=glossary)
            seconds[name].append(time.perf_counter() - began)
        if options.show:
            print(row["en"], row["proper"], texts["without"][-1], texts["with"][-1], sep="\n  ")
    for name, own in texts.items():
        wanted = [(term, text) for row, text in zip(rows, own, strict=True) for term in row["proper"].values()]
        used = np.mean([all(_stem(word) in text.lower() for word in term.split()) for term, text in wanted])
        chrf = sacrebleu.corpus_chrf(own, [[row["de"] for row in rows]]).score
        print(f"{name} terms: chrF {chrf:.2f}, {used:.1%} used, {1000 * np.mean(seconds[name][1:]):.0f} ms a sentence")


def _stem(word: str) -> str:
    return word.lower()[: max(4, len(word) - 2)]


def warnings(options: argparse.Namespace) -> None:
    """On software/SPLIT, English to French: how many strings are flagged, and how many of the worst."""
    held = read_memory([str(options.data_dir / "software" / options.split)], ReadOptions("en", "fr"))
    rows = [pair for pair in dict(held).items() if len(pair[0].split()) >= _FEWEST_WORDS]
    results = _model(options).results([source for source, _ in rows])
    chrfs = [sacrebleu.sentence_chrf(own.translation, [row[1]]).score for own, row in zip(results, rows, strict=True)]
    is_flagged = np.array([bool(result.warnings) for result in results])
    worst = np.argsort(chrfs, kind="stable")[: len(rows) // 5]
    share, of_the_worst = is_flagged.mean(), is_flagged[worst].mean()
    print(f"Flagged: {share:.1%} of {len(rows):,} strings, and {of_the_worst:.1%} of the worst fifth.")


def _lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().removesuffix("\n").split("\n")


def main() -> None:
    jobs = {job.__name__: job for job in (pairs, general, terms, warnings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--model", required=True)
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--data_dir", type=Path, default=Path(), help="It holds general/, software/ and terms/.")
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    parser.add_argument("--most", type=int, default=3000, help="Sentences of general text, drawn with a fixed seed.")
    parser.add_argument("--memory", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--show", action="store_true", help="Print translations too.")
    options = parser.parse_args()
    nmt_tf.tune_process()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
