"""From the options that name a model to one of the three kinds of model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.config.translating import ModelOptions, ServerOptions
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.graph.members import ensemble_runs
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.model import Model
from nmt_tf.translation.reranking import Reranker
from nmt_tf.translation.run_model import RunModel


def find_model(
    path: FilePath,
    search_options: Mapping[str, Any] | None = None,
    ensemble: Sequence[str] = (),
    memory: Sequence[str] | None = None,
) -> RunModel | ExportModel:
    """A model on disk. The arguments are the values of those flags, and with `ensemble`, `path` may be empty."""
    if ensemble:
        return RunModel.open(ensemble_runs(os.fspath(path), ensemble), search_options or {}, memory)
    location = exports.find_model(user_path(path))
    if isinstance(location, RunFolder):
        return RunModel.open([location], search_options or {}, memory)
    model = ExportModel(location, search_options or {})
    if memory is not None:
        model.task.refuse_idle(["memory"])
        raise UserError(f"{location} has its memory built in", "export again with --memory, or use the run folder")
    return model


def model_of(given: Mapping[str, Any]) -> Model:
    """`given` has options of `ModelOptions`, `ServerOptions` and `SearchConfig`."""
    options, server, search = ModelOptions.pick(given), ServerOptions.pick(given), SearchConfig.among(given)
    if bool(options.model or options.ensemble) == bool(server.server):
        raise UserError("give either --model or --server", "see --help")
    if not server.server:
        return find_model(options.model, search, options.ensemble, given.get("memory"))
    if "memory" in given:
        raise UserError("--memory is built into the server's export", "remove it, or export again")

    from nmt_tf.translation.remote_model import RemoteModel  # its HTTP library would slow every command's start

    return RemoteModel(server, search)


def reranker_of(options: ModelOptions) -> Reranker | None:
    if not options.lm:
        return None
    model = find_model(options.lm)
    model.task.require(LANGUAGE_MODELLING, f"--lm={options.lm}", "give a model trained with --model=rnn_lm or its like")
    return Reranker(model, options.lm_weight)
