"""How a model handles paragraphs, odd spellings, spans and glossaries, and whether its confidence predicts quality.

Requests are made from a corpus's validation set. Which words translate each other is judged without the model, by a
dictionary of how often they occur together in the training set.
"""

import collections
import dataclasses
import itertools
import random
import re
import string
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import sacrebleu

from nmt_tf.cli.command import Command
from nmt_tf.config.data import DataConfig
from nmt_tf.config.options import Options, option
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.process import start_tensorflow
from nmt_tf.translation.model import Model
from nmt_tf.translation.opening import find_model
from nmt_tf.translation.translator import Translator

_WORD = re.compile(r"\w+(?:[-']\w+)*")
_SPANS = ("{name}", "{{count}}", "%s", "%1$d", "&amp;", "<br/>", "https://example.org/a?b=1", "ann@example.org", "👍🏽")
_INVISIBLE: dict[str, Callable[[str], str]] = {
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "soft hyphens": lambda text: re.sub(r"(\w{3})(?=\w{3})", "\\1\xad", text),
    "direction marks": lambda text: "\u200f" + text.replace(" ", "\u200e ", 2),
    "curly quotes": lambda text: re.sub('"(.*?)"', r"“\1”", text).replace("'", "’"),
}
_CASES: dict[str, Callable[[str], str]] = {
    "as they are": str,
    "in capitals": str.upper,
    "in title case": string.capwords,
}
_LEAST_DICE = 0.1
_TERMS = 2  # in a sentence


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    model: str = option("", "A run folder or an export, trained on Multi30k.")
    data_dir: str = option("", "A local folder that holds Multi30k; without it the corpus is downloaded.")


class Dictionary:
    def __init__(self, pairs: Pairs) -> None:
        self.sources: collections.Counter[str] = collections.Counter()
        self._targets: collections.Counter[str] = collections.Counter()
        self._both: collections.Counter[tuple[str, str]] = collections.Counter()
        for pair in pairs:
            source, target = (set(_WORD.findall(side)) for side in pair)
            self.sources.update(source)
            self._targets.update(target)
            self._both.update(itertools.product(source, target))

    def links(self, source: str, target: str) -> dict[str, str]:
        """Source words with their translations: pairs that are each other's best match, and occur once on each side."""
        sources, targets = _WORD.findall(source), _WORD.findall(target)
        if not sources or not targets:
            return {}
        dice = np.array([[self._dice(word, other) for other in targets] for word in sources])
        return {
            sources[i]: targets[j]
            for i, j in enumerate(dice.argmax(1))
            if dice[:, j].argmax() == i and dice[i, j] >= _LEAST_DICE
            if sources.count(sources[i]) == targets.count(targets[j]) == 1
        }

    def _dice(self, source: str, target: str) -> float:
        return 2 * self._both[source, target] / max(1, self.sources[source] + self._targets[target])


def _bleu(translations: Sequence[str], references: Sequence[str]) -> str:
    return f"{sacrebleu.corpus_bleu(translations, [references]).score:.1f}"


def _share(flags: Sequence[bool]) -> str:
    return f"{np.mean(flags):.1%} of {len(flags):,}"


def _translate(model: Model, texts: Sequence[str]) -> list[str]:
    return Translator(model).translations(texts)


def paragraphs(model: Model, valid: Pairs) -> Iterator[tuple[str, str]]:
    stopped = [re.sub(r"(?<=\w)$", ".", source) for source in valid.sources]
    references = _in_fives(valid.targets)
    for name, sources in (("paragraphs of five", valid.sources), ("with missing full stops added", stopped)):
        apart, whole = _in_fives(_translate(model, sources)), _translate(model, _in_fives(sources))
        yield f"{name}: BLEU sentence by sentence and whole", f"{_bleu(apart, references)}, {_bleu(whole, references)}"


def _in_fives(lines: Sequence[str]) -> list[str]:
    return [" ".join(lines[start : start + 5]) for start in range(0, len(lines), 5)]


def spans(model: Model, valid: Pairs) -> Iterator[tuple[str, str]]:
    rng, texts, inserted = random.Random(0), [], []
    for source in valid.sources:
        words = source.split()
        inserted.append(rng.sample(_SPANS, 3))
        for span in inserted[-1]:
            words.insert(rng.randrange(len(words) + 1), span)
        texts.append(" ".join(words))
    pairs = zip(_translate(model, texts), inserted, strict=True)
    yield "spans that come out once, unchanged", _share([text.count(span) == 1 for text, own in pairs for span in own])


def tags(model: Model, valid: Pairs, plain: list[str], dictionary: Dictionary) -> Iterator[tuple[str, str]]:
    """Put tags around one to three source words, and check which words they enclose in the translation.

    Only phrases whose translated words stand side by side in the model's plain output are used.
    """
    rng, cases = random.Random(0), []
    for source, translation in zip(valid.sources, plain, strict=True):
        links, words = dictionary.links(source, translation), list(_WORD.finditer(source))
        written, phrases = _WORD.findall(translation), []
        for start, end in itertools.combinations(range(len(words) + 1), 2):
            if end - start <= 3 and all(word[0] in links for word in words[start:end]):
                places = sorted(written.index(links[word[0]]) for word in words[start:end])
                if places[-1] - places[0] < len(places):
                    phrases.append((words[start].start(), words[end - 1].end(), [written[n] for n in places]))
        if phrases:
            start, end, wanted = rng.choice(phrases)
            cases.append((f"{source[:start]}<b>{source[start:end]}</b>{source[end:]}", f"{translation}<b></b>", wanted))
    texts, appended, expected = zip(*cases, strict=True)
    for name, outputs in (("tag pairs", _translate(model, texts)), ("the same, appended at the end,", appended)):
        found = [_WORD.findall(output.partition("<b>")[2].partition("</b>")[0]) for output in outputs]
        exact = [words == wanted for words, wanted in zip(found, expected, strict=True)]
        yield f"{name} that enclose exactly their phrase's translation", _share(exact)


def terms(model: Model, valid: Pairs, plain: list[str], dictionary: Dictionary) -> Iterator[tuple[str, str]]:
    """Use each sentence's rarest words as terms: first with the reference's translations, then with made-up words."""
    rng, drawn = random.Random(0), []
    for source, reference in valid:
        links = dictionary.links(source, reference)
        drawn.append({word: links[word] for word in sorted(links, key=dictionary.sources.__getitem__)[:_TERMS]})
    made_up = [
        {word: "".join(rng.sample(("Zo", "ru", "ka", "bel", "tim"), 3)).title() for word in own} for own in drawn
    ]
    for name, glossaries in (("terms from the references", drawn), ("made-up terms", made_up)):
        references = [
            _with_words(reference, {old[word]: new[word] for word in old})
            for reference, old, new in zip(valid.targets, drawn, glossaries, strict=True)
        ]
        lines = ["\n".join(map("\t".join, own.items())) for own in glossaries]
        outputs = [
            row["translation"] for row in model.call("with_glossary", {"text": valid.sources, "glossary": lines})
        ]
        pairs = zip(outputs, glossaries, strict=True)
        present = [bool(re.search(rf"\b{term}\b", output)) for output, own in pairs for term in own.values()]
        yield f"{name}: present", _share(present)
        yield f"{name}: BLEU without and with the glossary", f"{_bleu(plain, references)}, {_bleu(outputs, references)}"


def _with_words(text: str, replacements: dict[str, str]) -> str:
    return _WORD.sub(lambda word: replacements.get(word[0], word[0]), text)


def spellings(model: Model, valid: Pairs, plain: list[str]) -> Iterator[tuple[str, str]]:
    """Change how every source is written, but not what it says."""
    yield "BLEU of the sources as they are", _bleu(plain, valid.targets)
    for name, change in _INVISIBLE.items():
        yield f"BLEU with {name}", _bleu(_translate(model, list(map(change, valid.sources))), valid.targets)
    references = [text.casefold() for text in valid.targets]
    for name, change in _CASES.items():
        translations = _translate(model, list(map(change, valid.sources)))
        yield f"BLEU in lower case, of sources {name}", _bleu([text.casefold() for text in translations], references)


def confidence(valid: Pairs, rows: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    pairs = zip(rows, valid.targets, strict=True)
    chrf = [sacrebleu.sentence_chrf(row["translation"], [reference]).score for row, reference in pairs]
    correlation = np.corrcoef(_ranks(chrf), _ranks([row["confidence"] for row in rows]))[0, 1]
    yield "rank correlation of confidence with sentence chrF", f"{correlation:.2f}"


def _ranks(values: list[float]) -> np.ndarray:
    """Ties share their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")) / 2


def _measure(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    options.require("model")
    model = find_model(options.model)
    languages = {"source_lang": model.languages[0], "target_lang": model.languages[1]}
    corpus = load_corpus(DataConfig.pick({"corpus": "multi30k", "data_dir": options.data_dir, **languages}))
    start_tensorflow()
    valid, dictionary = corpus.valid, Dictionary(corpus.train)
    rows = model.call("serving_default", {"text": valid.sources})
    plain = [row["translation"] for row in rows]
    print("| measure | result |\n|---|---|")
    for name, result in itertools.chain(
        paragraphs(model, valid),
        spellings(model, valid, plain),
        spans(model, valid),
        tags(model, valid, plain, dictionary),
        terms(model, valid, plain, dictionary),
        confidence(valid, rows),
    ):
        print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    sys.exit(Command("benchmarks.production", __doc__, (_Options,), _measure).run(sys.argv[1:]))
