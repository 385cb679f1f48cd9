"""A pretrained vocabulary, rebuilt for fine-tuning on one corpus.

The result is laid out like a vocabulary that we learn: the special tokens, the policy's reserved pieces, and the
corpus's characters. Pieces of other languages are left out. Each token's embedding starts from some old tokens'.
"""

import collections
import itertools
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from nmt_tf.config.data import TokenIds
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import SENTENCEPIECE, Subwords, Vocabulary, lossless_normalizer

_PIECE = SENTENCEPIECE.ModelProto.SentencePiece
_SPECIAL = {"<pad>": _PIECE.CONTROL, "<unk>": _PIECE.UNKNOWN, "<s>": _PIECE.CONTROL, "</s>": _PIECE.CONTROL}
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
# From this id up to `TokenIds.added` lie the added characters, after at most a few bytes.
FIRST_CHARACTER = slots.FIRST_TOKEN + len(slots.RESERVED_PIECES) + len(_BYTES)
_NOT_KEPT = re.compile(f".+▁|.*[{re.escape(''.join(slots.GUARDED_SIGNS))}]", re.DOTALL)
_LEARNED_SIGN = 20  # occurrences; a rarer sign that the model lacks gets no token, and is copied instead
_MOST_PAIRS = 500_000  # that trimming looks at
# Longer runs also trim the words of other domains. With 4, software strings cost T5 9% of the tokens of image captions.
_LONGEST_RUN = 2  # characters
_LOST_SHARE = 0.0005  # of the tokens of new text, the most that may be trimmed, and so be spelled in smaller pieces
# A slot starts as something that a pretrained model already copies.
_LIKENESSES = dict(
    zip(
        [*slots.CHARACTERS, *slots.MATCH_PIECES, *slots.TERM_PIECES],
        [*"XYZQWVKJ", *map(str, (17, 23, 35, 42, 58, 64, 79, 81)), *"0123456789", *"([" * 3, *")]" * 3, *"|||-+=/"],
        strict=True,
    )
)


def adapted_vocabulary(old: Vocabulary, seen: Pairs, trims: bool, reserved: Sequence[str]) -> Vocabulary:
    """`seen` is the corpus as the model will see it."""
    protos = [SENTENCEPIECE.ModelProto.FromString(side.proto) for side in (old.source, old.target)]
    scores = [_scores(proto, side) for proto, side in zip(protos, (old.source, old.target), strict=True)]
    counts = collections.Counter(itertools.chain(*seen.sources, *seen.targets))
    learned = {
        each for each, count in counts.items() if count >= _LEARNED_SIGN or unicodedata.category(each)[0] in "LM"
    }
    characters = sorted({*learned, *string.digits, "▁"} - {" ", "\0", *reserved})
    prefix = [old.source.all_pieces()[token] for token in old.ids.source_prefix]
    kept = list(dict.fromkeys([*scores[0], *scores[1]]))
    controls = [piece for piece in dict.fromkeys(prefix) if piece not in kept]
    if trims:
        wanted = {*_of_the_languages(kept, seen, old), *prefix, "▁"}
        kept = [piece for piece in kept if piece in wanted]
    types = _SPECIAL | dict.fromkeys(reserved, _PIECE.USER_DEFINED)
    types |= dict.fromkeys(controls, _PIECE.CONTROL) | dict.fromkeys(_BYTES, _PIECE.BYTE)
    types |= dict.fromkeys(sorted(set(characters).difference(kept)), _PIECE.NORMAL)
    added, types = len(types), types | dict.fromkeys(kept, _PIECE.NORMAL)
    source, target = (_rebuilt(proto, own, types) for proto, own in zip(protos, scores, strict=True))
    source_prefix, end = [list(types).index(piece) for piece in prefix], 3
    ids = TokenIds(len(types), 0, 1, 2, end, source_prefix, [end] * len(old.ids.target_prefix), added)
    return Vocabulary(source, target, ids)


def _scores(proto: Any, side: Subwords) -> dict[str, float]:
    """Of the pieces that spell text, and that the network has."""
    pieces = side.all_pieces()
    known = set(pieces).difference(pieces[token] for token in side.control_tokens())
    return {
        each.piece: each.score
        for each in proto.pieces
        if each.type == _PIECE.NORMAL and each.piece in known and not _NOT_KEPT.match(each.piece)
    }


def _rebuilt(old: Any, scores: dict[str, float], types: dict[str, int]) -> Subwords:
    proto, lowest = SENTENCEPIECE.ModelProto(), min(scores.values())
    proto.normalizer_spec.ParseFromString(lossless_normalizer().serialized_normalizer_spec())
    specification = proto.trainer_spec
    specification.model_type, specification.byte_fallback = old.trainer_spec.model_type, True
    specification.pad_id, specification.unk_id, specification.bos_id, specification.eos_id = range(4)
    for piece, kind in types.items():
        is_the_other_sides = kind == _PIECE.NORMAL and len(piece) > 1 and piece not in scores
        score = scores.get(piece, lowest) if kind == _PIECE.NORMAL else 0.0
        proto.pieces.add(piece=piece, score=score, type=_PIECE.UNUSED if is_the_other_sides else kind)
    return Subwords(proto.SerializeToString())


def _of_the_languages(pieces: Sequence[str], seen: Pairs, old: Vocabulary) -> Iterator[str]:
    """Those whose short runs of letters all occur in the corpus. A piece need not occur itself, or the model would
    lose the words that only its pretraining knows.

    The more text there is, the longer the runs can be. Pieces that occur once stand for those that do not occur (Good
    1953): the length is the greatest at which few of them would be lost without that one occurrence.
    """
    step, words, counts = 1 + len(seen) // _MOST_PAIRS, collections.Counter[str](), collections.Counter[str]()
    for side, texts in ((old.source, seen.sources[::step]), (old.target, seen.targets[::step])):
        own = collections.Counter(word for text in texts for word in text.split())
        for cut, count in zip(side.processor().encode(list(own), out_type=str), own.values(), strict=True):
            counts.update({piece: count * cut.count(piece) for piece in cut})
        words.update(own)
    rare = [piece for piece, count in counts.items() if count == 1]
    for length in range(_LONGEST_RUN, 0, -1):
        runs = collections.Counter[str]()
        for word, count in words.items():
            runs.update(dict.fromkeys(_runs(f"▁{word}", range(1, length + 1)), count))
        lost = 1 + sum(any(runs[run] < 2 for run in _runs(piece, [length])) for piece in rare)
        if lost <= _LOST_SHARE * counts.total():
            return (piece for piece in pieces if piece in counts or all(map(runs.get, _runs(piece, [length]))))
    return iter(pieces)


def _runs(text: str, lengths: Iterable[int]) -> Iterator[str]:
    """In lower case. Letters that are fewer than a length count as one run."""
    for letters in re.findall(r"▁?[^\W\d_]+", text.lower()):
        for length in lengths:
            yield from (letters[start : start + length] for start in range(max(1, len(letters) - length + 1)))


def old_tokens(old: Vocabulary, new: Vocabulary, side: str) -> list[list[int]]:
    """For each new token, the old ones whose mean embedding it starts with; none if nothing is like it.

    `side` is as in `TranslationModel.token_weights`.
    """
    subwords = old.target if side == "target" else old.source
    processor, numbers = subwords.processor(), {piece: number for number, piece in enumerate(subwords.all_pieces())}

    def like(piece: str) -> list[int]:
        text = "▁" if piece.isspace() else _LIKENESSES.get(piece, piece)
        if found := [numbers[name] for name in (text, f"▁{text}") if name in numbers]:
            return found[:1]
        if len(piece) > 1:
            return []
        for spelling in (text, unicodedata.normalize("NFKD", text)[0], text.lower()):
            parts = [part for part in processor.encode(spelling, out_type=str) if part != "▁"]
            if parts and all(part in numbers for part in parts):
                return [numbers[part] for part in parts]
        return []

    special = old.ids.pad, old.ids.unknown, old.ids.start, old.ids.end
    return [*([token] for token in special), *map(like, new.source.all_pieces()[len(special) :])]
