"""Consulting the memories that Python holds: what they answer needs no model, and their near matches go along to it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.formats.entries import split_context
from nmt_tf.formats.languages import split_prefix, with_prefix
from nmt_tf.translation.hints import Hint
from nmt_tf.translation.memory import Memory, Pair, separable_sentences
from nmt_tf.translation.model import Call, Row

TermCheck = Callable[[str, str], bool]  # whether a source's translation lacks a term of the glossary

_CLOSEST_INEXACT = 0.99
_LEAST_OFFERED = 0.5
_OUTRANKING = 0.75  # a near match that is this close is used, even if a lower memory may have a closer one
_OTHER_CONTEXTS = "the memory's translations of this text differ by context or plural form"


class _Piece(NamedTuple):
    """A text, or one of its sentences."""

    text: str
    row: Row | None = None  # if the model is not needed
    offer: Pair | None = None
    is_corrected: bool = False


class Recalling:
    """How one text is translated. `memories` begin with the one that outranks the others."""

    def __init__(
        self, text: str, hint: Hint, memories: Sequence[Memory], lacks_term: TermCheck, call: Call, mode: str
    ) -> None:
        """The `mode` "alternatives" uses only an exact match of the whole text."""
        self._memories, self._context, self._lacks_term, self._call = memories, hint.context, lacks_term, call
        self._old = [Memory([(hint.old_pair[0].strip(), hint.old_pair[1].strip())])] if hint.old_pair else []
        self._prefix, rest = split_prefix(text)
        self._text, self._pieces, self._rival = rest, [_Piece(rest)], list[_Piece]()
        if (memories or self._old) and rest.strip() and len(text) <= MAX_ROW_BYTES:
            whole = self._exact(rest, self._context)
            if mode and whole.row:
                whole = whole._replace(row=_as_alternatives(whole.row, call.model.search.n_best))
            self._pieces = [whole] if whole.is_corrected or mode else self._in_parts(whole)
        self.asked = [(text, self._pieces[0].offer)]  # what the model is to translate, each with its near match
        if self._pieces[1:] or self._pieces[0].row:
            self.asked = [(with_prefix(rest, self._prefix), None) for _ in self._rival]
            self.asked += [(with_prefix(one.text.strip(), self._prefix), one.offer) for one in self._open_pieces()]

    def joined(self, rows: list[Row]) -> Row:
        """From a row for each of `asked`."""
        if self._rival and rows[0].get("match") == 1:
            return self._of_the_model(rows[0])
        if not self._pieces[1:]:
            return self._pieces[0].row or self._of_the_model(rows[0])
        remaining = iter(rows[len(self._rival) :])
        rows = [piece.row or _spaced_like(piece.text, next(remaining)) for piece in self._pieces]
        if refused := next((row for row in rows if row["error"]), None):
            return refused | {"translation": ""}
        matched = sum(row.get("match", 0) * len(piece.text) for row, piece in zip(rows, self._pieces, strict=True))
        return next((row for row in rows if row.get("match_source")), rows[0]) | {
            "translation": _concatenated([row["translation"] for row in rows]),
            "confidence": min(row.get("confidence", 1.0) for row in rows),
            "match": min(matched / sum(len(piece.text) for piece in self._pieces), _CLOSEST_INEXACT),
            "warnings": "; ".join(dict.fromkeys(filter(None, (row.get("warnings") for row in rows)))),
        }

    def _of_the_model(self, row: Row) -> Row:
        """A server is not told the context, so its exact match may be another context's."""
        is_doubtful = self._context and self._call.model.is_remote and row.get("match") == 1
        if not is_doubtful:
            return row
        return (
            {"match_source": self._text, "match_target": row.get("translation", "")} | row | {"match": _CLOSEST_INEXACT}
        )

    def _open_pieces(self) -> list[_Piece]:
        return [piece for piece in self._pieces if not piece.row]

    def _in_parts(self, whole: _Piece) -> list[_Piece]:
        """A corrected sentence counts even in a text of which an older translation is known."""
        sentences = separable_sentences(whole.text)
        pieces = [self._known_sentence(sentence, "" if sentences[1:] else self._context) for sentence in sentences]
        is_corrected = any(piece.is_corrected for piece in pieces)
        if whole.row and not is_corrected:
            return [whole]
        pieces = [piece if piece.row else piece._replace(offer=self._near(piece.text.strip())) for piece in pieces]
        if not any(piece.row or piece.offer for piece in pieces):
            return [whole._replace(offer=self._near(whole.text.strip()) if sentences[1:] else None)]
        if self._call.model.may_have_memory and not is_corrected and (pieces[1:] or pieces[0].row):
            self._rival = [whole]  # the model's own memory may hold all of it
        return pieces

    def _exact(self, text: str, context: str) -> _Piece:
        """Spaces around the text do not count."""
        found = [self._stored(text, source, context) for source in dict.fromkeys((text, text.strip()))]
        return max(found, key=lambda piece: (piece.is_corrected, bool(piece.row)))

    def _stored(self, text: str, source: str, context: str) -> _Piece:
        targets, corrected = _targets_of(source, context, self._memories)
        if not targets:
            return _Piece(text)
        target, is_sure = _chosen(targets, context)
        if target not in corrected and self._lacks_term(source, target):
            return _Piece(text)
        row = _remembered((source, target), 1.0 if is_sure else _CLOSEST_INEXACT)
        row["warnings"] = "" if is_sure else _OTHER_CONTEXTS
        return _Piece(text, row if source == text else _spaced_like(text, row), None, target in corrected)

    def _known_sentence(self, text: str, context: str) -> _Piece:
        """By rank: a correction, the text's own old translation, another whole pair, and a part of another pair."""
        sentence, exact = text.strip(), self._exact(text, context)
        if exact.is_corrected:
            return exact
        corrections, others = self._corrections_and_others()
        for memory in [*corrections, *self._old, *([] if exact.row else others)]:
            was_all = memory in self._old and text != self._text  # sentences were added around the old text
            target = (was_all and memory.targets(sentence).get("")) or memory.sentence_target(sentence)
            if target and (memory.are_corrections or not self._lacks_term(sentence, target)):
                row = _remembered((sentence, target), _CLOSEST_INEXACT)
                return _Piece(text, _spaced_like(text, row), None, memory.are_corrections)
        return exact

    def _near(self, sentence: str) -> Pair | None:
        if not self._call.can_take_matches:
            return None
        (corrections, others), best = self._corrections_and_others(), None
        least = _OUTRANKING if self._call.model.may_have_memory else _LEAST_OFFERED
        for memory in [*corrections, *self._old, *others]:
            pair, similarity = memory.nearest(sentence) or (None, 0.0)
            if similarity >= (_LEAST_OFFERED if memory in self._old and not best else least):
                best, least = pair, similarity
            if best and least >= _OUTRANKING:
                break
        return best if best and self._call.model.reads_matches() else None

    def _corrections_and_others(self) -> tuple[list[Memory], list[Memory]]:
        corrections = [memory for memory in self._memories if memory.are_corrections]
        return corrections, [memory for memory in self._memories if not memory.are_corrections]


def recalled(call: Call, recallings: Sequence[Recalling]) -> Call:
    """The call for what the memories leave open. There is a recalling for each row of `call`."""
    owners = [number for number, recalling in enumerate(recallings) for _ in recalling.asked]
    asked = [each for recalling in recallings for each in recalling.asked]
    columns: dict[str, Sequence[Any]] = {name: [own[number] for number in owners] for name, own in call.columns.items()}
    columns["text"], signature = [text for text, _ in asked], call.signature
    if any(offer for _, offer in asked):
        blank = [""] * len(asked)
        own = zip(columns.get("match_source", blank), columns.get("match_target", blank), strict=True)
        sources, targets = zip(*(offer or pair for (_, offer), pair in zip(asked, own, strict=True)), strict=True)
        columns = {"glossary": blank, **columns, "match_source": sources, "match_target": targets}
        signature = "with_match"

    def finish(rows: list[Row]) -> list[Row]:
        remaining = iter(call.finish(rows))
        return [each.joined(list(itertools.islice(remaining, len(each.asked)))) for each in recallings]

    return Call(call.model, signature, columns, finish)


def _targets_of(source: str, context: str, memories: Sequence[Memory]) -> tuple[dict[str, str], set[str]]:
    """Its targets by their contexts, and those of them that are corrections."""
    targets, corrected = dict[str, str](), set[str]()
    for memory in reversed(memories):
        own = memory.targets(source)
        if memory.are_corrections:
            own = {key: own[key] for key in ("", context) if key in own}
            corrected.update(own.values())
        if "" in own and len(set(targets.values())) == 1:  # the lower memories tell no contexts apart
            targets = {}
        targets = {key: target for key, target in targets.items() if key not in own} | own
    return targets, corrected


def _chosen(targets: dict[str, str], context: str) -> tuple[str, bool]:
    """The target for a context, and whether it is sure to be the right one."""
    if context in targets:
        return targets[context], True
    form = split_context(context)[1]
    of_the_form = {key: target for key, target in targets.items() if split_context(key)[1] == form}
    fitting = of_the_form or targets
    return fitting.get("", list(fitting.values())[-1]), len(set(fitting.values())) == 1


def _remembered(pair: Pair, match: float) -> Row:
    texts = {"translation": pair[1], "match_source": pair[0], "match_target": pair[1], "warnings": "", "error": ""}
    return texts | {"confidence": 1.0, "match": match}


def _as_alternatives(row: Row, count: int) -> Row:
    others = {name: value for name, value in row.items() if name not in ("translation", "confidence")}
    return others | {"translations": [row["translation"]] * count, "scores": [0.0] * count}


def _spaced_like(text: str, row: Row) -> Row:
    before, _, after = text.partition(text.strip())
    return row | {"translation": before + row["translation"] + after}


def _concatenated(translations: Sequence[str]) -> str:
    """Chinese and Japanese have no space after a full stop, and other languages need one."""
    text = translations[0]
    for translation in translations[1:]:
        if text.rstrip(" ").endswith(("。", "！", "？")):
            text = text.rstrip(" ")
        elif not text[-1:].isspace() and not text.endswith(">"):
            text += " "
        text += translation
    return text
