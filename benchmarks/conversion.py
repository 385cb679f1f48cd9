"""A converted model against the `transformers` library: token ids, logits, translations, and BLEU and speed."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import nmt_tf
from benchmarks.processes import PEER_SCRIPTS
from nmt_tf.formats.lines import read_lines
from nmt_tf.pretrained.importing import Pretrained
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.vocabulary.subwords import Vocabulary

_SEEDED_TOKENS, _MOST_TOKENS = 12, 256  # of a translation; a model with random weights never ends


def _ask_transformers(options: argparse.Namespace, texts: list[str], most: int, folder: Path) -> dict[str, Any]:
    vocabulary = Pretrained.find(options.model).family.vocabulary((options.source_lang, options.target_lang))
    ids, pieces = vocabulary.ids, vocabulary.target.all_pieces()
    request = {
        **{name: getattr(options, name) for name in ("model", "seeded", "prompt", "searched")},
        "output": str(folder),
        "texts": texts,
        "language_tokens": [pieces[token] for token in (*ids.source_prefix, ids.start)] if ids.target_prefix else [],
        # nmt_tf never writes <unk>. A comparison of scores leaves transformers as its users run it.
        "banned": [] if options.references else sorted(set(vocabulary.target.control_tokens()) - {ids.end, ids.start}),
        "search": {"num_beams": options.beam_size, "max_new_tokens": most},
    }
    script = PEER_SCRIPTS / "transformers_model.py"
    subprocess.run([options.python, "-P", script], input=json.dumps(request).encode(), check=True)
    return json.loads((folder / "answer.json").read_text(encoding="utf-8"))


def _compare_numbers(run: Path, texts: list[str], expected: list[list[int]], logits_file: Path) -> None:
    import tensorflow as tf

    from nmt_tf.models import load_model
    from nmt_tf.vocabulary.tokenizer import Tokenizer, with_end

    vocabulary = Vocabulary.load(run / "vocabulary")
    ids, tokens = vocabulary.ids, Tokenizer(vocabulary.source, vocabulary.ids).encode_with_prefix(tf.constant(texts))
    ours = ([*ids.source_prefix, *row, ids.end] for row in tokens.to_list())
    print(f"token ids equal: {sum(a == b for a, b in zip(ours, expected, strict=True)):,} of {len(texts):,} texts")
    with np.load(logits_file) as batch:
        target, theirs = (batch[name][:, len(ids.target_prefix) :] for name in ("target", "logits"))
    logits = load_model(run / "best.keras")([with_end(tokens[: len(target)], ids).numpy(), target]).numpy()
    is_read = np.cumsum(target == ids.end, 1) == 0  # what follows a translation's end is padding
    difference = np.abs(logits[:, :, : theirs.shape[2]] - theirs)[is_read].max()
    print(f"logits: largest difference {difference:.1e}, largest value {np.abs(theirs[is_read]).max():.1f}")


def _compare_translations(model: Any, options: argparse.Namespace, texts: list[str], theirs: dict[str, Any]) -> None:
    expected = theirs["translations"]
    model.translate(["A first call loads the graph."])
    began = time.perf_counter()
    ours = model.translate(texts[: len(expected)])
    seconds = time.perf_counter() - began
    differing = [(a, b) for a, b in zip(ours, expected, strict=True) if a.split() != b.split()]
    print(f"equal translations: {len(ours) - len(differing):,} of {len(ours):,}; {len(set(expected)):,} distinct")
    for pair in differing[:5]:
        print("  nmt_tf:       {}\n  transformers: {}".format(*pair))
    print(f"seconds: nmt_tf {seconds:.0f}, transformers {theirs['seconds']:.0f}")
    if options.references:
        references = read_lines(options.references)[: len(ours)]
        bleu = (nmt_tf.scores(translations, references)["bleu"] for translations in (ours, expected))
        print("BLEU: nmt_tf {:.2f}, transformers {:.2f}".format(*bleu))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="a folder, or a name on the hub")
    parser.add_argument("--seeded", action="store_true", help="give the folder's model random weights")
    parser.add_argument("--source_lang", default="")
    parser.add_argument("--target_lang", default="")
    parser.add_argument("--prompt", default="", help="what a user of transformers puts before each text")
    parser.add_argument("--input", required=True, type=Path, help="sentences in the source language")
    parser.add_argument("--references", type=Path, help="their translations; with these, an export is scored")
    parser.add_argument("--searched", type=int, default=200, help="how many of the sentences are translated")
    parser.add_argument("--beam_size", type=int, default=1)
    parser.add_argument("--python", required=True, help="an interpreter that has torch, transformers and sentencepiece")
    parser.add_argument("--work_dir", type=Path, help="a new folder to keep the models in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (folder := options.work_dir or Path(temporary)).mkdir(parents=True, exist_ok=True)
        texts, most = read_lines(options.input), _SEEDED_TOKENS if options.seeded else _MOST_TOKENS
        theirs = _ask_transformers(options, texts, most, folder)
        tune_process()
        start_tensorflow()
        run, model = nmt_tf.Run(folder / "run"), folder / "seeded" if options.seeded else options.model
        run.convert(model, source_lang=options.source_lang, target_lang=options.target_lang)
        _compare_numbers(run.path, texts, theirs["ids"], folder / "logits.npz")
        search: dict[str, Any] = {"max_output_length": most, "split_sentences": False, "beam_size": options.beam_size}
        stored = run.export(**search) if options.references else run.path
        _compare_translations(nmt_tf.load(stored, **search), options, texts, theirs)


if __name__ == "__main__":
    main()
