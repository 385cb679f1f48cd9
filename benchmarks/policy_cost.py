"""What the slot policy costs in decoding: one run's weights translate under it and under strip_spans, in turn."""

import argparse
import dataclasses
import statistics
import time
from pathlib import Path

from nmt_tf.formats.lines import read_lines
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import StripSpans
from nmt_tf.translation.loaded_model import LoadedModel
from nmt_tf.vocabulary.subwords import Vocabulary

_ROUNDS = 3
_SENTENCES = {32: 512, 1: 100}  # in a round, by the size of a call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run_dir", type=Path, required=True, help="a run with slots")
    parser.add_argument("--input", type=Path, required=True, help="source sentences, one on each line")
    options = parser.parse_args()
    tune_process()
    start_tensorflow()

    from nmt_tf.graph.signatures import TranslationModule
    from nmt_tf.models import load_model

    run, texts = RunFolder(options.run_dir), read_lines(options.input)
    network, own = load_model(run.trained_model_file()), Vocabulary.of_run(run)
    modules = (
        TranslationModule(network, vocabulary, run.config().search)
        for vocabulary in (own, dataclasses.replace(own, policy=StripSpans()))
    )
    models = [LoadedModel(module.signature_functions()) for module in modules]
    print("| sentences a call | a second, with slots | with strip_spans | ratio |\n|---|---|---|---|")
    for size, count in _SENTENCES.items():
        rounds = [[0.0, 0.0] for _ in range(1 + _ROUNDS)]  # the first only warms up
        for seconds in rounds:
            for start in range(0, count, size):
                for number, model in enumerate(models):
                    began = time.perf_counter()
                    model.translate(texts[start : start + size])
                    seconds[number] += time.perf_counter() - began
        slots, plain = (count / statistics.median(own) for own in zip(*rounds[1:], strict=True))
        print(f"| {size} | {slots:.1f} | {plain:.1f} | {slots / plain:.2f} |", flush=True)


if __name__ == "__main__":
    main()
