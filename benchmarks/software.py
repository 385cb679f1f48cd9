"""Software strings: what the memory adds and costs, and whether gettext accepts the catalogues that a run fills."""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import nmt_tf
from nmt_tf.corpus.memory import read_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.translation.baselines import best_matches

_ENGLISH_TO_FRENCH = ReadOptions("en", "fr")
_HELD_OUT, _SEED = 1500, 5
_BANDS = {"70 to 99%": (0.7, 1.0), "under 70%": (0.0, 0.7)}
_FORMAT_FLAGS = {"python-format": r"%\(\w+\)[sd]", "c-format": r"%[\d.$']*l*[sdu]", "python-brace-format": r"\{\w+\}"}
_LARGE_MEMORY, _TIMED, _ROUNDS = 500_000, 300, 3


def _read(path: Path) -> Pairs:
    return read_memory([str(path)], _ENGLISH_TO_FRENCH)


def _write(pairs: Iterable[tuple[str, str]], path: Path) -> None:
    path.write_text("".join(json.dumps({"en": source, "fr": target}) + "\n" for source, target in pairs))


def _bleu(translations: list[str], references: list[str]) -> str:
    return f"{nmt_tf.scores(translations, references)['bleu']:.2f}"


def hold_out(options: argparse.Namespace) -> None:
    """Split the training applications into kept.jsonl and held.jsonl, which stands for a new release's strings."""
    pairs = _read(options.data_dir / "software" / "train")
    held = set(random.Random(_SEED).sample(sorted(set(pairs.sources)), _HELD_OUT))
    options.work_dir.mkdir(parents=True, exist_ok=True)
    _write((pair for pair in pairs if pair[0] not in held), options.work_dir / "kept.jsonl")
    _write({source: target for source, target in pairs if source in held}.items(), options.work_dir / "held.jsonl")


def near_matches(options: argparse.Namespace) -> None:
    """For a run that was trained on kept.jsonl: its scores on held.jsonl, by how close the best match is."""
    memory, held = options.work_dir / "kept.jsonl", _read(options.work_dir / "held.jsonl")
    held = Pairs.of(pair for row, pair in enumerate(held) if row % 3)  # the search was tuned on the other third
    matches, similarities = best_matches(held.sources, _read(memory))
    columns = {
        "with the memory": nmt_tf.load(options.run_dir, memory=memory).translate(held.sources),
        "without it": nmt_tf.load(options.run_dir, memory="").translate(held.sources),
        "the match itself": matches,
    }
    print(f"| best match | strings | {' | '.join(columns)} |\n|---|---|---|---|---|")
    for band, (least, below) in _BANDS.items():
        rows = [row for row, similarity in enumerate(similarities) if least <= similarity < below]
        scores = (
            _bleu([texts[row] for row in rows], [held.targets[row] for row in rows]) for texts in columns.values()
        )
        print(f"| {band} | {len(rows):,} | {' | '.join(scores)} |")


def catalogues(options: argparse.Namespace) -> None:
    """Empty each catalogue of a split, fill it, and let msgfmt check it."""
    model = nmt_tf.load(options.run_dir)
    for catalogue in sorted((options.data_dir / "software" / options.split / "fr").rglob("*.mo")):
        with tempfile.TemporaryDirectory() as folder:
            empty, filled = Path(folder, "empty.po"), Path(folder, "filled.po")
            empty.write_text(_emptied(catalogue))
            report, flagged = model.translate_file(empty, filled, overwrite=True), filled.read_text().count("-format\n")
            command = ["msgfmt", "--check", "--use-fuzzy", f"--output-file={filled}.mo", str(filled)]
            checked = subprocess.run(command, capture_output=True, text=True, check=False)
        print(f"{catalogue.name}: {report.texts:,} texts, {len(report.refused)} left empty, {flagged} format strings.")
        print(f"msgfmt's exit status is {checked.returncode}.\n{checked.stderr}")


def _emptied(catalogue: Path) -> str:
    """A compiled catalogue has lost its format flags, without which msgfmt checks little. They are put back."""

    def gettext(*command: str, given: str | None = None) -> str:
        return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout

    def flagged(entry: str) -> str:
        flag = next((flag for flag, pattern in _FORMAT_FLAGS.items() if re.search(pattern, entry)), "")
        return f"#, {flag}\n{entry}" if flag and not entry.startswith("#") else entry

    emptied = gettext("msgfilter", "--keep-header", "--no-wrap", "sed", "d", given=gettext("msgunfmt", str(catalogue)))
    return "\n\n".join(map(flagged, emptied.split("\n\n")))


def large_memory(options: argparse.Namespace) -> None:
    """One sentence's latency with 500,000 segments, and with none. The segments beyond the corpus are synthetic."""
    pairs, rng = list(dict.fromkeys(_read(options.data_dir / "software" / "train"))), random.Random(_SEED)
    words = [[word for pair in pairs for word in pair[side].split() if word.isalpha()] for side in (0, 1)]

    def with_another_word(text: str, side: int) -> str:
        own = text.split(" ")
        own.insert(rng.randint(0, len(own)), rng.choice(words[side]))
        return " ".join(own)

    memory = dict(pairs)
    held = set(memory)
    while len(memory) < _LARGE_MEMORY:
        source, target = rng.choice(pairs)
        memory[with_another_word(source, 0)] = with_another_word(target, 1)
    sources = _read(options.data_dir / "software" / "valid").sources
    sentences = rng.sample([source for source in sources if source not in held], _TIMED)
    with tempfile.TemporaryDirectory() as folder:
        _write(memory.items(), large := Path(folder, "large.jsonl"))
        run, began = nmt_tf.Run(options.run_dir), time.perf_counter()
        exports = {"500,000 segments": run.export(memory=large, export_dir=Path(folder, "large"))}
        size = sum(path.stat().st_size for path in Path(folder, "large").rglob("*"))
        print(f"The export took {time.perf_counter() - began:.0f} s, and has {size / 1e6:.0f} MB.\n")
        exports["none"] = run.export(memory="", export_dir=Path(folder, "none"))
        models = {name: nmt_tf.load(export) for name, export in exports.items()}
    times: dict[str, list[float]] = {name: [] for name in models}
    for sentence in sentences * _ROUNDS:
        for name, model in models.items():
            began = time.perf_counter()
            model.translate([sentence])
            times[name].append(1000 * (time.perf_counter() - began))
    print("| memory | median ms | mean ms |\n|---|---|---|")
    for name, own in times.items():
        print(f"| {name} | {statistics.median(own[_TIMED:]):.1f} | {statistics.mean(own[_TIMED:]):.1f} |")


def main() -> None:
    jobs = {job.__name__: job for job in (hold_out, near_matches, catalogues, large_memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--data_dir", type=Path, default=Path(), help="The folder that holds software/.")
    parser.add_argument("--work_dir", type=Path, default=Path("runs/held_out"))
    parser.add_argument("--run_dir", type=Path, default=Path("runs/software_en_fr"))
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    nmt_tf.tune_process()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
