"""Gold word alignments, and the alignment error rate (Och and Ney 2003)."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError
from nmt_tf.formats.lines import read_lines

Links = set[tuple[int, int]]  # source and target words, from 0
_LINK_ON_A_LINE = re.compile(r"(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})(?:\s+([sp]))?(?:\s+[\d.]+)?", re.IGNORECASE)
_PHARAOH_LINK = re.compile(r"(\d{1,9})([-p?])(\d{1,9})", re.IGNORECASE)


class Gold(NamedTuple):
    sure: Links
    possible: Links  # includes the sure links


class AlignmentScore(NamedTuple):
    error_rate: float
    precision: float
    recall: float


def score_alignment(found: Sequence[Links], gold: Sequence[Gold]) -> AlignmentScore:
    """The scores in percent, counted over the links of all the pairs together."""
    sure, possible = (sum(len(a & b[kind]) for a, b in zip(found, gold, strict=True)) for kind in (0, 1))
    given, wanted = sum(map(len, found)), sum(len(each.sure) for each in gold)
    error_rate = 1 - (sure + possible) / max(1, given + wanted)
    return AlignmentScore(100 * error_rate, 100 * possible / max(1, given), 100 * sure / max(1, wanted))


def read_gold(path: Path, lengths: Sequence[tuple[int, int]], target_first: bool = False) -> list[Gold]:
    """Read the gold links of each pair. `lengths` has each pair's numbers of source and target words.

    The file has one of two forms. Either each line is one link, `SENTENCE SOURCE TARGET S`, counted from 1, with `P`
    for a possible link (Mihalcea and Pedersen 2003). Or each line is one pair's links, `0-0 1p2`, counted from 0, with
    `p` for a possible link.
    """
    lines, gold = [line.strip() for line in read_lines(path)], [Gold(set(), set()) for _ in lengths]
    is_pharaoh = not _LINK_ON_A_LINE.fullmatch(next(filter(None, lines), ""))
    if is_pharaoh and any(map(all, lengths[len(lines) :])):
        raise UserError(f"{path} has {len(lines):,} lines for {len(lengths):,} pairs", "give one for each")
    named = set()
    for number, line in enumerate(lines, 1):
        where = f"{path}, line {number}"
        for sentence, first, second, is_sure in _links_on(line, number, is_pharaoh, where):
            link = (second, first) if target_first else (first, second)
            if not 0 <= sentence < len(lengths):
                raise UserError(f"{where}: there is no pair {sentence + 1:,}", "give the gold links of this text")
            if link[0] >= lengths[sentence][0] or link[1] >= lengths[sentence][1]:
                raise UserError(
                    f"{where}: a link lies past the end of pair {sentence + 1:,}",
                    "split the words as the gold file does, and check --gold_order",
                )
            named.add(sentence)
            if min(link) >= 0:  # in a file that counts from 1, position 0 means a link to no word
                gold[sentence].possible.add(link)
                if is_sure:
                    gold[sentence].sure.add(link)
    if not any(each.sure for each in gold):
        raise UserError(f"{path} has no sure link", "give a gold alignment")
    start, end = min(named), max(named) + 1
    # Links found in the pairs that the file does not cover would count as wrong.
    if not is_pharaoh and any(map(all, [*lengths[:start], *lengths[end:]])):
        raise UserError(f"{path} covers pairs {start + 1:,} to {end:,} of {len(lengths):,}", "give only those")
    return gold


def _links_on(line: str, number: int, is_pharaoh: bool, where: str) -> list[tuple[int, int, int, bool]]:
    if not line:
        return []
    pattern, parts = (_PHARAOH_LINK, line.split()) if is_pharaoh else (_LINK_ON_A_LINE, [line])
    links = [match.groups() for match in map(pattern.fullmatch, parts) if match]
    if len(links) < len(parts):
        raise UserError(f"{where}: not a link", "write links either as 0-0 1p2, or one on each line as 1 1 1 S")
    if is_pharaoh:
        return [(number - 1, int(first), int(second), mark == "-") for first, mark, second in links]
    return [(int(pair) - 1, int(one) - 1, int(other) - 1, kind not in ("p", "P")) for pair, one, other, kind in links]
