"""Translate text line by line: N lines in give N lines out, in order."""

import dataclasses
import sys
from typing import Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import input_lines, output_stream, ready_batches
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import SearchConfig
from nmt_tf.errors import UserError
from nmt_tf.serving.translator import BATCH_SIZE, StoredModel


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Translation"""

    model: str = option("", "A run folder, an export, or a folder of numbered exports.")
    input: str = option("", "The file to translate, plain or .gz; standard input if not given.")
    output: str = option("", "The file to write, plain or .gz; standard output if not given.")
    batch_size: int = option(BATCH_SIZE, "The most lines given to the model at once.", minimum=1)
    sample: bool = option(False, "Draw translations at random instead of searching for the best.")
    temperature: float = option(1.0, "With --sample: lower is closer to greedy.", minimum=0)
    seed: int = option(0, "With --sample: line i, from 0, is drawn with this seed plus i.", minimum=0)


def _translate(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    require(options, "model")
    for name in ("beam_size", "length_penalty") if options.sample else ("temperature", "seed", "top_k", "top_p"):
        if name in given:
            raise UserError(f"--{name} has no effect {'with' if options.sample else 'without'} --sample; remove it")
    stored = StoredModel.find(options.model, SearchConfig.among(given))
    batches = ready_batches(input_lines(options.input), options.batch_size)
    done, refused, first_refusal = 0, 0, ""
    with output_stream(options.output) as output:
        start_tensorflow()
        model = stored.load()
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


_COMMAND = Command("nmt_tf.translate", __doc__, (_Options, SearchConfig), _translate)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
