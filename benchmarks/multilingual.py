"""One model from English into French, German and Spanish, against a Spanish model, where Spanish has only 5,000 pairs.

The text is the software corpus. The language of each translation is told by Lingua, which training never uses.
"""

import argparse
import random
import re
from pathlib import Path
from typing import Any

import nmt_tf
from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.loading import load_corpus, read_split
from nmt_tf.formats import write_pairs
from nmt_tf.text.policy import SLOTS

_SPANISH_PAIRS = 5000
_LANGUAGES = ("fr", "de", "es")
_FEWEST_WORDS = 4  # of a sentence; a label such as "Format" is in every language
_WORD = re.compile(r"(?<!\S)\S*[^\W\d_]{2}")
_COMMON: dict[str, Any] = {
    "source_lang": "en",
    "preset": "tiny",
    "decoder_layers": 2,
    "optimizer": "muon",
    "learning_rate": 0.004,
    "weight_decay": 0.1,
    "warmup_steps": 150,
    "average_last": 1,
    "patience": 0,
}


def train(name: str, software: Path, folder: Path, max_steps: int) -> None:
    spanish, sets = folder / "es.tmx", {"valid": software / "valid", "test": software / "test"}
    if not spanish.exists():
        data = DataConfig.pick({name: str(path) for name, path in sets.items()} | {"train": str(software / "train")})
        config = DataConfig.pick(vars(data) | {"source_lang": "en", "target_lang": "es"})
        pairs = list(load_corpus(config, SLOTS.corpus_view).train)
        write_pairs(spanish, random.Random(0).sample(pairs, _SPANISH_PAIRS), ("en", "es"))
    large = {"target_lang": _LANGUAGES, "vocab_size": 6000, "dropout": 0.05, "max_steps": 3000, "validate_every": 3000}
    small = {"target_lang": "es", "train": spanish, "vocab_size": 2000, "dropout": 0.25, "batch_tokens": 1024}
    flags: dict[str, Any] = {
        "all": large | {"train": software / "train"},
        "cut": large | {"train": [software / "train" / "fr", software / "train" / "de", spanish]},
        "spanish": small | {"max_steps": 2500, "validate_every": 1250},
    }
    print(
        nmt_tf.Run(folder / name).train(
            **_COMMON | sets | flags[name] | {"max_steps": max_steps or flags[name]["max_steps"]}
        )
    )


def count_languages(name: str, software: Path, folder: Path) -> None:
    from lingua import IsoCode639_1, LanguageDetectorBuilder

    codes = [getattr(IsoCode639_1, code.upper()) for code in ("en", *_LANGUAGES)]
    detector = LanguageDetectorBuilder.from_iso_codes_639_1(*codes).build()
    model = nmt_tf.load(folder / name / "export")

    def language_of(text: str) -> str:
        found = detector.detect_language_of(SLOTS.corpus_view.words_of(text))
        return found.iso_code_639_1.name.lower() if found else ""

    for language in _LANGUAGES:
        pairs = read_split(
            DataConfig(test=(str(software / "test"),), source_lang=("en",), target_lang=(language,)), "test"
        )
        assert pairs
        rows = list(zip(pairs, model.into(language).translate(pairs.sources), strict=True))
        sentences = [row for row in rows if len(_WORD.findall(SLOTS.corpus_view.words_of(row[0][0]))) >= _FEWEST_WORDS]
        for label, own in (("sentences", sentences), ("all strings", rows)):
            ours = sum(language_of(text) == language for _, text in own) / len(own)
            theirs = sum(language_of(pair[1]) == language for pair, _ in own) / len(own)
            print(f"{language}, {len(own):,} {label}: {ours:.1%} of the translations, {theirs:.1%} of the references")
        print(*(f"  {pair[0]} -> {text}" for pair, text in sentences if language_of(text) != language), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("train", "count_languages"))
    parser.add_argument("run", choices=("all", "cut", "spanish"), help="all has the whole of the Spanish text")
    parser.add_argument("--data_dir", type=Path, required=True, help="the folder that holds software/")
    parser.add_argument("--work_dir", type=Path, default=Path("runs/multilingual"))
    parser.add_argument("--max_steps", type=int, default=0, help="to train a finished run further")
    options = parser.parse_args()
    options.work_dir.mkdir(parents=True, exist_ok=True)
    nmt_tf.tune_process()
    given = options.run, options.data_dir.absolute() / "software", options.work_dir.absolute()
    if options.job == "train":
        train(*given, options.max_steps)
    else:
        count_languages(*given)


if __name__ == "__main__":
    main()
