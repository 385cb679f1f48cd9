"""How well the audit finds one line deleted early on one side of Multi30k, and one late on the other."""

import argparse
import random

from nmt_tf.corpus import multi30k
from nmt_tf.corpus.slips import find_slips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local copy of Multi30k")
    parser.add_argument("--trials", default=50, type=int, help="for each language pair")
    options, rng = parser.parse_args(), random.Random(1)
    for language in ("de", "fr"):
        pairs, errors = multi30k.read_split("train", "en", language, options.data_dir), []
        for trial in range(options.trials):
            places = rng.randrange(3000), rng.randrange(26_000, 28_900)
            sides = list(pairs.sources), list(pairs.targets)
            del sides[trial % 2][places[0]], sides[1 - trial % 2][places[1]]
            if len(slips := find_slips(*sides) or []) == 2:
                errors += [abs(slip.start - place) for slip, place in zip(slips, places, strict=True)]
        print(
            f"en-{language}: both found in {len(errors) // 2} of {options.trials} trials, "
            f"at most {max(errors)} lines off; in the intact corpus: {find_slips(pairs.sources, pairs.targets)}"
        )


if __name__ == "__main__":
    main()
