"""Translate text line by line: N lines in give N lines out, in order.

With --sample, a language model continues each line.

An --input that is an XLIFF or PO file comes out with its empty targets filled, and marked for review.
"""

import dataclasses
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nmt_tf.cli.command import Command
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import input_lines, output_stream, ready_batches
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import MAX_ROW_BYTES, SearchConfig
from nmt_tf.corpus.glossary import read_glossary
from nmt_tf.corpus.lines import read_lines
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.interop.serving_client import ServingClient
from nmt_tf.runs.folder import RunFolder
from nmt_tf.serving.reranking import Caller, Reranker
from nmt_tf.serving.translator import BATCH_SIZE, StoredModel, written

_SERVER_BATCH_SIZE = 32  # a server gives up on a request after 30 seconds
_MODES = ("sample", "alternatives", "align", "score")  # each is a flag and a signature
_ONLY_WITH = {
    **dict.fromkeys(("temperature", "seed", "top_k", "top_p"), "sample"),
    "lm_weight": "lm",
    **dict.fromkeys(("timeout", "retries"), "server"),
}
_NOT_WITH = {
    "sample": ("beam_size", "length_penalty", "lm"),
    "align": ("lm",),
    "score": (
        "lm",
        "beam_size",
        "length_penalty",
        "glossary",
        "split_sentences",
        "max_length_ratio",
        "min_output_length",
    ),
}


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Translation"""

    model: str = option("", "A run folder, an export, or a folder of numbered exports.")
    input: str = option("", "The file to translate, plain or .gz; standard input if not given.")
    output: str = option("", "The file to write, plain or .gz; standard output if not given.")
    output_format: str = option(
        "text", "jsonl has all outputs; --alternatives, --align and --score imply it.", choices=("text", "jsonl")
    )
    batch_size: int = option(
        BATCH_SIZE, f"The most lines given to the model at once; {_SERVER_BATCH_SIZE} with --server.", minimum=1
    )
    glossary: str = option("", "Terms to use: source TAB target on each line, or a term alone to keep it.")
    alternatives: bool = option(False, "Give the --n_best best translations, with their scores.")
    align: bool = option(False, "Give word alignments too.")
    score: str = option("", "Do not translate, but score this file's lines as translations of the input's.")
    lm: str = option("", "A language model's run folder or export, which reranks the --n_best best translations.")
    lm_weight: float = option(0.1, "What its log-probability for each token counts, beside their scores.", minimum=0)
    sample: bool = option(False, "Draw translations at random instead of searching for the best.")
    temperature: float = option(1.0, "With --sample: lower is closer to greedy.", minimum=0)
    seed: int = option(0, "With --sample: line i, from 0, is drawn with this seed plus i.", minimum=0)


@dataclasses.dataclass(frozen=True)
class _Server(Options):
    """Through TF Serving, in place of --model"""

    server: str = option("", "A model's REST address, such as http://localhost:8501/v1/models/nmt.")
    timeout: float = option(60.0, "Seconds of silence after which a request has failed.", above=0, maximum=86400)
    retries: int = option(3, "Times that a failed request is sent again.", minimum=0, maximum=100)


class _Plan(NamedTuple):
    open_model: Callable[[], Caller]
    signature: str
    constants: dict[str, Any]  # inputs that are the same for every line
    languages: tuple[str, str]

    def call(self, model: Caller, columns: dict[str, Sequence[Any]]) -> list[dict[str, Any]]:
        constants = {name: [value] * len(columns["text"]) for name, value in self.constants.items()}
        return model.call(self.signature, **columns, **constants)


def _mode(given: dict[str, Any]) -> str:
    """One of `_MODES`, or "" for plain translation. Refuses flags that do not go together."""
    mode, *others = [name for name in _MODES if given.get(name)] or [""]
    if others:
        raise UserError(f"--{mode} and --{others[0]} do not go together; give one")
    for name in given:
        if name in _ONLY_WITH and not given.get(_ONLY_WITH[name]):
            raise UserError(f"--{name} has no effect without --{_ONLY_WITH[name]}; remove it")
        if name in _NOT_WITH.get(mode, ()):
            raise UserError(f"--{name} has no effect with --{mode}; remove it")
    if "n_best" in given and not (mode == "alternatives" or given.get("lm")):
        raise UserError("--n_best has no effect without --alternatives or --lm; remove it")
    if mode not in ("", "sample") and given.get("output_format") == "text":
        raise UserError(f"--{mode} writes JSON lines; remove --output_format=text")
    if bool(given.get("model")) == bool(given.get("server")):
        raise UserError("give either --model or --server; see --help")
    return mode


def _plan(given: dict[str, Any], options: _Options, mode: str) -> _Plan:
    """Checks all that it can at once, and leaves what is slow for later."""
    search, remote = SearchConfig.among(given), _Server.pick(given)
    stored = StoredModel.find(options.model, search) if options.model else None
    languages = (stored.source_lang, stored.target_lang) if stored else ("", "")
    if stored and not stored.translates and (mode != "sample" or options.glossary):
        raise UserError(f"{options.model} is a language model; give it as --lm, or continue text with --sample alone")
    lm = _language_model(options.lm, languages[1]) if options.lm else None
    terms = read_glossary(user_path(options.glossary), *languages) if options.glossary else {}
    signature = mode or ("greedy" if (stored.search.beam_size if stored else search.get("beam_size")) == 1 else "")
    if stored and not stored.translates:
        signature = "serving_default"
    constants: dict[str, Any] = {"temperature": options.temperature} if mode == "sample" else {}

    if not (stored and isinstance(stored.location, RunFolder)):
        special = "lm" if lm else mode
        if search.get("beam_size") == 1 and (special or terms):
            raise UserError(f"--beam_size=1 with --{special or 'glossary'} needs a run folder; remove it")
        if terms:
            signature, constants, terms = "with_glossary", {"glossary": _as_request(terms, special)}, {}
    if not stored and (fixed := [name for name, value in search.items() if (name, value) != ("beam_size", 1)]):
        raise UserError(f"--{fixed[0]} is built into the server's export; remove it, or export again")

    def open_model() -> Caller:
        if stored or lm:
            start_tensorflow()
        model = stored.load(terms) if stored else ServingClient(remote.server, remote.timeout, remote.retries)
        return Reranker(model, lm.load(), options.lm_weight) if lm else model

    return _Plan(open_model, signature or "serving_default", constants, languages)


def _language_model(path: str, target_lang: str) -> StoredModel:
    from nmt_tf.corpus.languages import primary_code

    lm = StoredModel.find(path, {})
    if lm.translates:
        raise UserError(f"--lm={path} is a translator; give a model trained with --model=rnn_lm or its like")
    if lm.target_lang and target_lang and primary_code(lm.target_lang) != primary_code(target_lang):
        raise UserError(f"--lm={path} is of {lm.target_lang}, but the translations are in {target_lang}; give another")
    return lm


def _as_request(terms: dict[str, str], mode: str) -> str:
    text = "\n".join(map("\t".join, terms.items()))
    remedy = "build it in with nmt_tf.export --glossary, or use the run folder"
    if mode:
        raise UserError(f"an export takes no --glossary with --{mode}; {remedy}")
    if len(text.encode()) > MAX_ROW_BYTES:
        raise UserError(f"--glossary has over {MAX_ROW_BYTES:,} bytes, too many for a request; {remedy}")
    return text


def _requests(options: _Options) -> Iterator[dict[str, Sequence[Any]]]:
    """For each batch, the inputs that differ from line to line. The files are looked for at once."""
    batches = ready_batches(input_lines(options.input), options.batch_size)
    translations = read_lines(user_path(options.score)) if options.score else []

    def requests() -> Iterator[dict[str, Sequence[Any]]]:
        done = 0
        for batch in batches:
            start, done = done, done + len(batch)
            if options.score and done > len(translations):
                break
            seeds = {"seed": range(options.seed + start, options.seed + done)} if options.sample else {}
            yield {"text": batch, **seeds, **({"translation": translations[start:done]} if options.score else {})}
        if options.score and (done > len(translations) or any(map(str.strip, translations[done:]))):
            raise UserError(f"{options.score} has {len(translations):,} lines, unlike the input; give one for each")

    return requests()


def _line(row: dict[str, Any], as_json: bool) -> str:
    """Without anything that some program takes as a line break."""
    if not as_json:
        return " ".join(written(row).splitlines())
    line = json.dumps(row, ensure_ascii=False, sort_keys=True)
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def _translate(given: dict[str, Any]) -> None:
    from nmt_tf.corpus.formats import PO_ENDINGS, XLIFF_ENDINGS, ending

    options = _Options.pick({"batch_size": _SERVER_BATCH_SIZE} | given if given.get("server") else given)
    mode = _mode(given)
    is_form = ending(options.input) in (*PO_ENDINGS, *XLIFF_ENDINGS)
    if is_form and (mode or options.output_format == "jsonl"):
        raise UserError(f"--{mode or 'output_format'} does not go with an XLIFF or PO file; remove it")
    plan = _plan(given, options, mode)
    refused, first_refusal = 0, ""
    for line, error in _fill(plan, options) if is_form else _translate_lines(plan, options, mode):
        refused += 1
        first_refusal = first_refusal or f"{options.input or 'standard input'}, line {line}: {error}"
    if refused:
        raise UserError(f"{first_refusal} ({refused} such line(s) left blank, all others done)")


def _translate_lines(plan: _Plan, options: _Options, mode: str) -> Iterator[tuple[int, str]]:
    """Yields the number and the error of each line that is refused."""
    requests, done = _requests(options), 0
    as_json = options.output_format == "jsonl" or mode not in ("", "sample")
    with output_stream(options.output) as output:
        model = plan.open_model()
        for columns in requests:
            for row in plan.call(model, columns):
                done += 1
                output.write(f"{_line(row, as_json)}\n".encode())
                if row["error"]:
                    yield done, row["error"]
            output.flush()


def _fill(plan: _Plan, options: _Options) -> Iterator[tuple[int, str]]:
    from nmt_tf.interop.filling import open_form

    form = open_form(user_path(options.input), plan.languages)
    with output_stream(options.output) as output:
        model = plan.open_model()
        for start in range(0, len(form.texts), options.batch_size):
            rows = plan.call(model, {"text": form.texts[start : start + options.batch_size]})
            for number, row in enumerate(rows, start):
                if error := row["error"] or form.fill(number, row["translation"]):
                    yield form.lines[number], error
        output.write(form.to_bytes())
    print(f"{len(form.texts):,} empty target(s) found; those filled are marked for review.", file=sys.stderr)


_COMMAND = Command("nmt_tf.translate", __doc__, (_Options, _Server, SearchConfig), _translate)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
