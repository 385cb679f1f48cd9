"""Turn an OPUS-MT model into a run folder, to translate with, fine-tune or export."""

import dataclasses
import sys
from typing import Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.options import Options, option
from nmt_tf.files import atomic, new_folder, user_path
from nmt_tf.runs.folder import RunFolder


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Conversion"""

    model: str = option("", "A folder in Hugging Face's Marian layout, or a name such as Helsinki-NLP/opus-mt-en-fr.")
    run_dir: str = option("", "The new run folder.")
    source_lang: str = option("", "Code of the source language, if the model does not name one.")
    target_lang: str = option("", "Code of the target language. Of a model that has several, the default one.")


def _convert(given: dict[str, Any]) -> None:
    from nmt_tf.interop.opus_mt import OpusModel

    options = _Options.pick(given)
    require(options, "model", "run_dir")
    folder = new_folder(options.run_dir, "--run_dir")
    opus = OpusModel.find(options.model, options.source_lang, options.target_lang)
    weights = opus.read_weights()
    start_tensorflow()

    from nmt_tf.interop.opus_weights import converted_model

    model = converted_model(opus, weights)
    local = user_path(options.model)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder) as scratch:
        scratch.mkdir()
        run = RunFolder(scratch)
        run.save_config(opus.config, "", imported_from=local.resolve().name if local.exists() else options.model)
        opus.vocabulary.save(run.vocabulary_dir)
        model.save(run.model_file("best"))
    source = opus.vocabulary.source
    if source.prefixes() and not source.default_prefix:
        print(f"Begin each text with its target language: {' '.join(source.prefixes())}", file=sys.stderr)
    print(options.run_dir)


_COMMAND = Command("nmt_tf.convert", __doc__, (_Options,), _convert)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
