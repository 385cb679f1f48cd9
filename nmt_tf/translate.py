"""Translate text line by line: N lines in give N lines out, in order."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

from nmt_tf.cli.command import Command
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import input_lines, output_stream, ready_batches
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import SearchConfig
from nmt_tf.errors import UserError
from nmt_tf.interop.serving_client import ServingClient
from nmt_tf.serving.translator import BATCH_SIZE, Rows, StoredModel

_SERVER_BATCH_SIZE = 32  # a server gives up on a request after 30 seconds


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Translation"""

    model: str = option("", "A run folder, an export, or a folder of numbered exports.")
    input: str = option("", "The file to translate, plain or .gz; standard input if not given.")
    output: str = option("", "The file to write, plain or .gz; standard output if not given.")
    batch_size: int = option(
        BATCH_SIZE, f"The most lines given to the model at once; {_SERVER_BATCH_SIZE} with --server.", minimum=1
    )
    sample: bool = option(False, "Draw translations at random instead of searching for the best.")
    temperature: float = option(1.0, "With --sample: lower is closer to greedy.", minimum=0)
    seed: int = option(0, "With --sample: line i, from 0, is drawn with this seed plus i.", minimum=0)


@dataclasses.dataclass(frozen=True)
class _Server(Options):
    """Through TF Serving, in place of --model"""

    server: str = option("", "A model's REST address, such as http://localhost:8501/v1/models/nmt.")
    timeout: float = option(60.0, "Seconds of silence after which a request has failed.", above=0, maximum=86400)
    retries: int = option(3, "Times that a failed request is sent again.", minimum=0, maximum=100)


def _model_opener(given: dict[str, Any]) -> Callable[[], Rows | ServingClient]:
    """Checks the flags at once, and leaves what is slow for later."""
    model, remote, search = _Options.pick(given).model, _Server.pick(given), SearchConfig.among(given)
    if bool(model) == bool(remote.server):
        raise UserError("give either --model or --server; see --help")
    if remote.server:
        if fixed := [name for name, value in search.items() if (name, value) != ("beam_size", 1)]:
            raise UserError(f"--{fixed[0]} is built into the server's export; remove it, or export again")
        client = ServingClient(remote.server, remote.timeout, remote.retries, greedy=bool(search))
        return lambda: client
    if unused := sorted(given.keys() & {"timeout", "retries"}):
        raise UserError(f"--{unused[0]} has no effect without --server; remove it")
    stored = StoredModel.find(model, search)

    def load() -> Rows:
        start_tensorflow()
        return stored.load()

    return load


def _translate(given: dict[str, Any]) -> None:
    options = _Options.pick({"batch_size": _SERVER_BATCH_SIZE} | given if given.get("server") else given)
    for name in ("beam_size", "length_penalty") if options.sample else ("temperature", "seed", "top_k", "top_p"):
        if name in given:
            raise UserError(f"--{name} has no effect {'with' if options.sample else 'without'} --sample; remove it")
    open_model = _model_opener(given)
    batches = ready_batches(input_lines(options.input), options.batch_size)
    done, refused, first_refusal = 0, 0, ""
    with output_stream(options.output) as output:
        model = open_model()
        for batch in batches:
            rows = (
                model.sample(batch, options.seed + done, options.temperature)
                if options.sample
                else model.translate(batch)
            )
            for row in rows:
                done += 1
                output.write(f"{row.translation}\n".encode())
                if row.error:
                    refused += 1
                    first_refusal = first_refusal or f"{options.input or 'standard input'}, line {done}: {row.error}"
            output.flush()
    if refused:
        raise UserError(f"{first_refusal} ({refused} such line(s) left blank, all others translated)")


_COMMAND = Command("nmt_tf.translate", __doc__, (_Options, _Server, SearchConfig), _translate)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
