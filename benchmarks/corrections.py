"""How soon a server that holds 500,000 made-up corrections uses a new one."""

import argparse
import itertools
import json
import os
import random
import secrets
import statistics
import string
import tempfile
import time
from pathlib import Path

import requests

import nmt_tf
from nmt_tf.config.serving import API_KEY_VARIABLE, CORRECTIONS_KEY_VARIABLE

PAIRS, WORDS, TRIALS = 500_000, 30_000, 50


def made_up_sentences() -> list[str]:
    """Their words follow Zipf's law."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 9))) for _ in range(WORDS)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, WORDS + 1)))
    return [" ".join(draw.choices(words, cum_weights=weights, k=draw.randint(5, 12))) for _ in range(PAIRS)]


def seconds_until_used(url: str, key: str, pair: dict[str, str]) -> float:
    began = time.perf_counter()
    requests.post(f"{url}/corrections", json=pair | {"api_key": key}).raise_for_status()
    answer = requests.post(f"{url}/translate", json={"q": pair["source"], "target": pair["target_lang"]})
    assert answer.json()["translatedText"] == pair["target"]
    return time.perf_counter() - began


def main(export: str) -> None:
    os.environ.pop(API_KEY_VARIABLE, None)
    key = os.environ[CORRECTIONS_KEY_VARIABLE] = secrets.token_urlsafe()
    model, sources = nmt_tf.Translator(model=export), made_up_sentences()
    languages = {"source_lang": model.source_lang, "target_lang": model.target_lang}
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "corrections.jsonl")).open("w") as stream:
            print(json.dumps({"nmt_tf": "corrections", "format_version": 1}), file=stream)
            for source in sources:
                print(json.dumps(languages | {"source": source, "target": source[::-1]}), file=stream)
        with nmt_tf.Server(export, port=0, corrections=file) as server:
            pairs = (languages | {"source": source, "target": source.upper()} for source in sources[:TRIALS])
            seconds = [seconds_until_used(server.url, key, pair) for pair in pairs]
    print(f"median {1000 * statistics.median(seconds):.0f} ms, longest {1000 * max(seconds):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", help="an export with one pair of languages")
    main(parser.parse_args().export)
