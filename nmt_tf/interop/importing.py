"""Turning another program's model into a run folder."""

import logging

from nmt_tf.config.outputs import ConversionOptions
from nmt_tf.files import atomic, new_folder, user_path
from nmt_tf.interop.opus_mt import OpusModel
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import RunFolder

_log = logging.getLogger(__name__)


def import_model(options: ConversionOptions) -> None:
    options.require("model", "run_dir")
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
        run.save_config(
            opus.config,
            opus.vocabulary.policy.NAME,
            "",
            imported_from=local.resolve().name if local.exists() else options.model,
        )
        opus.vocabulary.save(run.vocabulary_dir)
        model.save(run.model_file("best"))
    source = opus.vocabulary.source
    if source.prefixes() and not source.default_prefix:
        _log.info("Begin each text with its target language: %s", " ".join(source.prefixes()))
