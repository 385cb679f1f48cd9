"""Alignment error rate on the Hansards: attention in both directions, beside eflomal on the same text.

The training text has lost its accents and is not tokenised, so both it and the gold text are normalised.
"""

import argparse
import re
import sys
import unicodedata
from pathlib import Path

from benchmarks.processes import as_flags, peer_python, run
from benchmarks.workload import write_lines
from nmt_tf.analysis.word_links import grow_diag
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.scoring.alignment import read_gold, score_alignment

_SIDES, _MOST_WORDS, _POOLED = ("e", "f"), 40, 50_000
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|\b(?:mrs?|hon|m)\.|aujourd'|'s\b|\w+|\S")
_ELIDED = re.compile(r"\b([cdjlmnst]|\w*qu)'")
_CONTRACTED = {"du": "de le", "des": "de les", "au": "a le", "aux": "a les"}  # as the gold text writes them
_RECIPE = {
    "model": "convs2s",  # whose attention follows words more closely than a Transformer's
    "preset": "tiny",
    "vocab_size": 6000,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "width": 128,
    "learning_rate": 0.008,
    "dropout": 0,
    "clean": False,
    "validate_every": 5000,
    "average_last": 1,
}


def _plain(line: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", line.lower()) if not unicodedata.combining(letter))


def _tokenised(line: str, side: str) -> str:
    if side == "e":
        return " ".join(_TOKEN.findall(_plain(line)))
    return " ".join(_CONTRACTED.get(word, word) for word in _TOKEN.findall(_ELIDED.sub(r"\1e ", _plain(line))))


def _write_text(data: Path, folder: Path) -> list[tuple[int, int]]:
    """Write the text files, and give the numbers of words of each test pair.

    The training text begins with the test pairs, without their links, as eflomal aligns only the text it trains on.
    """
    pairs = {}
    for split in ("test", "dev"):
        sides = read_aligned(*(data / f"{split}.{side}.gz" for side in _SIDES))
        pairs[split] = [(_plain(english), _plain(french)) for english, french in zip(*sides, strict=True)]
    sides = read_aligned(*(data / f"train-noaccents.{side}.gz" for side in _SIDES))
    cut = dict.fromkeys((_tokenised(e, "e"), _tokenised(f, "f")) for e, f in zip(*sides, strict=True))
    usable = [pair for pair in cut if all(0 < len(text.split()) <= _MOST_WORDS for text in pair)]
    for split, chosen in (
        pairs | {"train": [*pairs["test"], *pairs["dev"], *usable], "pool": usable[:_POOLED]}
    ).items():
        for number, side in enumerate(_SIDES):
            write_lines(folder / f"{split}.{side}", (pair[number] for pair in chosen))
    return [(len(english.split()), len(french.split())) for english, french in pairs["test"]]


def _train(folder: Path, minutes: float) -> None:
    for source, target in (_SIDES, _SIDES[::-1]):
        files = {
            f"{flag}_{role}": folder / f"{split}.{side}"
            for flag, split in (("train", "train"), ("valid", "dev"))
            for role, side in (("source", source), ("target", target))
        }
        flags = {**_RECIPE, **files, "max_minutes": minutes, "run_dir": folder / f"{source}_{target}"}
        print(
            *re.findall(
                "Reached.*?;", run([sys.executable, "-m", "nmt_tf.train", *as_flags(flags)], until="Exporting").log
            )
        )


def _attention(data: Path, folder: Path) -> None:
    flags = {"model": folder / "e_f", "output": folder / "attention.links"}
    for prefix, split in (("", "test"), ("dev_", "dev")):
        flags |= {f"{prefix}source": folder / f"{split}.e", f"{prefix}target": folder / f"{split}.f"}
        flags[f"{prefix}gold"] = data / f"{split}.wa.nonullalign.gz"
    for more in (
        {},
        {"reverse_model": folder / "f_e"},
        {"pool_source": folder / "pool.e", "pool_target": folder / "pool.f"},
    ):
        flags |= more
        print(*more, run([sys.executable, "-m", "nmt_tf.analyze", "align", *as_flags(flags)]).log, sep="\n", flush=True)


def _eflomal(data: Path, folder: Path, lengths: list[tuple[int, int]]) -> None:
    command = peer_python("eflomal", folder).with_name("eflomal-align")
    outputs = folder / "forward.links", folder / "reverse.links"
    run(
        [command, "--overwrite", "-s", folder / "train.e", "-t", folder / "train.f", "-f", outputs[0], "-r", outputs[1]]
    )
    directions = (
        [{(int(e), int(f)) for e, f in re.findall(r"(\d+)-(\d+)", line)} for line in lines[: len(lengths)]]
        for lines in read_aligned(*outputs)
    )
    score = score_alignment(list(map(grow_diag, *directions)), read_gold(data / "test.wa.nonullalign.gz", lengths))
    print("eflomal, grow-diag: error rate {:.1f}, precision {:.1f}, recall {:.1f}".format(*score))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="a folder with train-noaccents.e.gz, dev.f.gz and so on"
    )
    parser.add_argument("--work_dir", type=Path, default="runs/alignment", help="where the text and the runs go")
    parser.add_argument("--minutes", type=float, default=12, help="of training, for each direction")
    options = parser.parse_args()
    options.work_dir.mkdir(parents=True, exist_ok=True)
    lengths = _write_text(options.data, options.work_dir)
    _eflomal(options.data, options.work_dir, lengths)
    _train(options.work_dir, options.minutes)
    _attention(options.data, options.work_dir)


if __name__ == "__main__":
    main()
