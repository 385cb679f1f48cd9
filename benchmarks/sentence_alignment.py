"""Strict F1 of sentence alignment on Text+Berg's development set (Sennrich and Volk 2010)."""

import argparse
import json
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import nmt_tf
from nmt_tf.formats.lines import corpus_lines

Links = Iterable[Sequence[Sequence[int]]]


def strict_scores(found: Links, gold: Links) -> tuple[float, float, float]:
    """Precision, recall and F1. A link counts only if it is exactly right, and recall is of links with two sides."""
    ours, theirs = ({(tuple(sources), tuple(targets)) for sources, targets in links} for links in (found, gold))
    wanted = set(filter(all, theirs))
    precision, recall = len(ours & theirs) / len(ours), len(ours & wanted) / len(wanted)
    return precision, recall, 2 * precision * recall / (precision + recall)


def read_text_berg(folder: Path) -> tuple[list[str], list[str], Links]:
    german, french, links = (
        [line.strip() for line in corpus_lines(folder / f"dev.{ending}.gz")] for ending in ("de", "fr", "defr")
    )
    return german, french, [[json.loads(side) for side in line.split(":")] for line in links]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", required=True, type=Path, help="holds text_berg/dev.{de,fr,defr}.gz")
    parser.add_argument("--encoder", help="such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    options = parser.parse_args()
    german, french, gold = read_text_berg(options.data_dir / "text_berg")
    began = time.monotonic()
    scores = strict_scores(nmt_tf.align_sentences(german, french, options.encoder), gold)
    print("precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*scores), f"in {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    main()
