"""The likely translations of each source token, by IBM Model 1 (Brown et al. 1993)."""

import itertools
import random
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.model_one import Sentences, model_one
from nmt_tf.errors import UserError
from nmt_tf.files import atomic
from nmt_tf.runs.folder import RunFolder
from nmt_tf.vocabulary.subwords import Subwords, Vocabulary

MOST_PAIRS = 500_000  # no more pairs are tokenised
_MOST_LINKS = 30_000_000  # pairs of tokens within the sentences learned from; this bounds time and memory
_LOST_WORDS = 5  # the percentage of the target language's further tokens that a fine-tuned model's shortlist lacks
_OFTEN = 5  # occurrences in the targets; such a token is kept, whatever its language
_LONGEST = 256  # later tokens of a sentence are ignored


class Lexicon(NamedTuple):
    candidates: np.ndarray  # [vocabulary, 1 + size]: each token itself, as names are copied, and its translations
    frequent: np.ndarray  # target tokens that any sentence may use

    @property
    def size(self) -> int:
        """How many translations each token has."""
        return self.candidates.shape[1] - 1

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            np.savez_compressed(scratch, **self._asdict())

    @classmethod
    def of_run(cls, run: RunFolder) -> "Lexicon | None":
        if not run.shortlist_file.is_file():
            return None
        try:
            with np.load(run.shortlist_file) as archive:
                return cls(**archive)
        except (zipfile.BadZipFile, ValueError, EOFError):
            raise UserError(f"{run.shortlist_file} is damaged", "restore it, or delete it to do without") from None


def learn_lexicon(pairs: Pairs, vocabulary: Vocabulary, size: int, table: np.ndarray | None = None) -> Lexicon:
    """Each token's `size` likeliest translations, and the `size` most frequent target tokens.

    `table` is the output layer, [vocabulary, width], of a model that knows more words than `pairs` has. Any sentence
    may then use all the tokens of the target language.
    """
    chosen = random.Random(0).sample(range(len(pairs)), min(len(pairs), MOST_PAIRS))
    sources, targets = (
        _encode([texts[number] for number in chosen], subwords, vocabulary.ids.unknown)
        for texts, subwords in ((pairs.sources, vocabulary.source), (pairs.targets, vocabulary.target))
    )
    count, kept = vocabulary.ids.size, _covering(sources, targets)
    # The end token stands for the model's empty word, and is in every source.
    with_empty = [[*sources[number], vocabulary.ids.end] for number in kept]
    source, target, probability, _ = model_one(with_empty, [targets[number] for number in kept], count)
    order = np.lexsort((-probability, source))
    source, target = source[order], target[order]
    rank = _rank_among_equals(source)
    candidates = np.repeat(np.arange(count, dtype=np.int32)[:, None], 1 + min(size, count), 1)
    candidates[source[rank < size], 1 + rank[rank < size]] = target[rank < size]
    in_sources, in_targets = (np.bincount(_joined(side), minlength=count) for side in (sources, targets))
    frequent = np.argsort(-in_targets, kind="stable")[:size]
    if table is not None:
        frequent = np.union1d(frequent, target_language_tokens(table, in_sources, in_targets))
        _add_respellings(candidates, vocabulary)
    return Lexicon(candidates, frequent.astype(np.int32))


def _add_respellings(candidates: np.ndarray, vocabulary: Vocabulary) -> None:
    """A word is cut into other tokens where no space is before it. Without those, "d'Oxford" became "d'Oxbridge".

    They replace its least likely translations.
    """
    room = candidates.shape[1] // 2
    words = {token: piece[1:] for token, piece in enumerate(vocabulary.source.all_pieces()) if piece.startswith("▁")}
    spellings = _encode([f"'{word}" for word in words.values()], vocabulary.target, vocabulary.ids.unknown)
    for token, spelling in zip(words, spellings, strict=True):
        parts = spelling[-room:]
        candidates[token, -len(parts) :] = parts


def target_language_tokens(table: np.ndarray, in_sources: np.ndarray, in_targets: np.ndarray) -> np.ndarray:
    """Also those that the text lacks. The two arrays count each token in that side of the text.

    A model's embeddings show their language, so a linear regression can learn it from the text's tokens. It is not
    told of those that occur once. They stand for the tokens that do not occur (Good 1953), and so give its threshold.
    The worse the regression does, the more tokens are kept.
    """
    is_own, centred = in_targets > 2 * in_sources, table - table.mean(0)
    is_learned, is_held_out = is_own & (in_targets > 1), is_own & (in_targets == 1)
    if not is_held_out.any():
        return np.arange(len(table))
    scores = centred @ np.linalg.lstsq(centred.T @ centred, centred[is_learned].sum(0))[0]
    is_alike = scores >= np.percentile(scores[is_held_out], _LOST_WORDS, method="lower")
    return np.flatnonzero(is_alike | is_own | (in_targets >= _OFTEN))


def _covering(sources: Sentences, targets: Sentences) -> np.ndarray:
    """The numbers of as many pairs as fit. Pairs with a token's first occurrences go first, so that rare tokens are
    covered.
    """
    tokens, lengths = _joined(sources), np.array(list(map(len, sources)))
    by_token = np.argsort(tokens, kind="stable")
    owners = np.repeat(np.arange(len(sources)), lengths)[by_token]
    earliest = np.full(len(sources), len(tokens))
    np.minimum.at(earliest, owners, _rank_among_equals(tokens[by_token]))
    order = np.argsort(earliest, kind="stable")
    return order[np.cumsum((lengths * list(map(len, targets)))[order]) <= _MOST_LINKS]


def _rank_among_equals(ascending: np.ndarray) -> np.ndarray:
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)


def _joined(sentences: Sentences) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(sentences), np.int64)


def _encode(texts: list[str], subwords: Subwords, unknown: int) -> list[list[int]]:
    ids, processor = {piece: number for number, piece in enumerate(subwords.all_pieces())}, subwords.processor()
    return [[ids.get(piece, unknown) for piece in processor.encode(text, out_type=str)[:_LONGEST]] for text in texts]
