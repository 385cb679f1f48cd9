"""How many good pairs the filters for web text drop, and how many spoiled ones. The spoiling is synthetic."""

import argparse
import re
import time
from pathlib import Path

from nmt_tf.corpus import multi30k
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.corpus.filters import Filters
from nmt_tf.corpus.pairs import Pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True, help="the folder that holds multi30k/ and wmt22/")
    folder = parser.parse_args().data_dir
    news = Pairs(*read_aligned(*(folder / "wmt22" / f"test.{code}.gz" for code in ("en", "de"))))
    captions, french = (multi30k.read_split("test", "en", code, str(folder)) for code in ("de", "fr"))
    changed = (
        (source, re.sub(r"\d", lambda digit: str(int(digit[0]) % 9 + 1), text, count=1)) for source, text in news
    )
    sets = {
        "WMT22": news,
        "Multi30k": captions,
        "Multi30k with French for German": french,
        "WMT22 with its sides swapped": Pairs(news.targets, news.sources),
        "WMT22 with a digit changed": Pairs.of(pair for pair in changed if re.search(r"\d", pair[1])),
    }
    for name in ("language", "numbers"):
        (filters := Filters([name], ("en", "de"))).check(("source", "target"))
        for label, pairs in sets.items():
            began = time.process_time()
            share = filters.reasons(pairs, ("source", "target")).astype(bool).mean()
            speed = len(pairs) / (time.process_time() - began)
            print(f"{name:9}{label:33}{share:7.1%} of {len(pairs):,} dropped, {speed:,.0f} a second")


if __name__ == "__main__":
    main()
