"""Each feature of an export through the command, Python and HTTP, on one sentence and on many.

The command's times include its start. Python's and the server's are from after a first call.
"""

import argparse
import functools
import html
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import requests

import nmt_tf
from benchmarks.processes import as_flags, run, seconds_of
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats import write_pairs
from nmt_tf.formats.lines import read_lines

_Flags = tuple[tuple[str, Any], ...]
_SMALL_ROUNDS = 5
_FILE_FORMS: dict[str, Callable[[Sequence[str]], str]] = {
    "txt": lambda texts: "".join(f"{text}\n" for text in texts),
    "line.txt": " ".join,
    "md": "\n\n".join,
    "html": lambda texts: "".join(f"<p>{_emphasised(html.escape(text))}</p>\n" for text in texts),
    "po": lambda texts: "".join(f'msgid {json.dumps(text, ensure_ascii=False)}\nmsgstr ""\n\n' for text in texts),
}


class Feature(NamedTuple):
    name: str
    form: str = "txt"
    model_flags: _Flags = ()
    file_flags: dict[str, Any] | None = None


def _emphasised(text: str) -> str:
    first, _, rest = text.partition(" ")
    return f"<b>{first}</b> {rest}"


def _features(pairs: Pairs, glossary: Path, folder: Path) -> Iterator[Feature]:
    near_matches = Pairs([f"Look: {source}" for source in pairs.sources], pairs.targets)
    write_pairs(memory := folder / "memory.jsonl", near_matches, ("", ""))
    yield Feature("lines")
    yield from (Feature(mode, file_flags={mode: True}) for mode in ("alternatives", "align", "sample"))
    yield Feature("score", file_flags={"score": folder / "references"})
    yield Feature("one long line", "line.txt")
    yield from (Feature(form, form) for form in ("md", "html", "po"))
    yield Feature("greedy", model_flags=(("beam_size", 1),))
    yield Feature("glossary", model_flags=(("glossary", glossary),))
    yield Feature("exact glossary", model_flags=(("glossary", glossary), ("glossary_mode", "exact")))
    yield Feature("near matches", model_flags=(("memory", memory),))


def _upload(url: str, translator: nmt_tf.Translator, file: Path) -> None:
    fields = {"source": translator.source_lang, "target": translator.target_lang}
    answer = requests.post(f"{url}/translate_file", fields, files={"file": (file.name, file.read_bytes())})
    answer.raise_for_status()
    requests.get(answer.json()["translatedFileUrl"]).raise_for_status()


def _calls(feature: Feature, pairs: Pairs, model: Path, url: str, folder: Path) -> list[Callable[[], object]]:
    """The command, Python and HTTP. The server gets a document as an upload, and lines through TF Serving's API."""
    file, output = (folder / f"{name}.{feature.form}" for name in ("in", "out"))
    file.write_text(_FILE_FORMS[feature.form](pairs.sources), encoding="utf-8")
    (folder / "references").write_text(_FILE_FORMS["txt"](pairs.targets), encoding="utf-8")
    is_lines = feature.form.endswith("txt")
    flags: dict[str, Any] = (feature.file_flags or {}) | ({} if is_lines else {"overwrite": True})
    all_flags = as_flags({"model": model, "input": file, "output": output, **dict(feature.model_flags), **flags})
    local, remote = _translators(model, url, feature.model_flags)
    return [
        functools.partial(run, [sys.executable, "-m", "nmt_tf.translate", *all_flags]),
        functools.partial(local.translate_file, file, output, **flags),
        functools.partial(remote.translate_file, file, output, **flags)
        if is_lines
        else functools.partial(_upload, url, local, file),
    ]


@functools.lru_cache(1)
def _translators(model: Path, url: str, flags: _Flags) -> tuple[nmt_tf.Translator, nmt_tf.Translator]:
    return nmt_tf.load(model, **dict(flags)), nmt_tf.connect(f"{url}/v1/models/nmt", **dict(flags))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, type=Path, help="an export")
    parser.add_argument("--test", required=True, nargs=2, type=Path, metavar=("SOURCES", "REFERENCES"))
    parser.add_argument("--glossary", required=True, type=Path, help="with terms that the sources have")
    parser.add_argument("--most", type=int, default=500, help="sentences of the large input")
    parser.add_argument("--only", nargs="+", help="the names of features")
    options = parser.parse_args()
    many = Pairs(*(read_lines(side)[: options.most] for side in options.test))
    one = Pairs(many.sources[:1], many.targets[:1])
    nmt_tf.tune_process()
    print(f"| seconds for 1; {len(many):,} sentences | command | Python | HTTP |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, nmt_tf.Server(options.model, port=0) as server:
        for feature in _features(many, options.glossary, Path(folder)):
            if options.only and feature.name not in options.only:
                continue
            command, *others = _calls(feature, one, options.model, server.url, Path(folder))
            small = [seconds_of(command)]
            small += [statistics.median([seconds_of(call) for _ in range(1 + _SMALL_ROUNDS)][1:]) for call in others]
            large = map(seconds_of, _calls(feature, many, options.model, server.url, Path(folder)))
            cells = (f"{own:.3f}; {other:.2f} |" for own, other in zip(small, large, strict=True))
            print(f"| {feature.name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
