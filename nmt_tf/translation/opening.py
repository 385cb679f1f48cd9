"""From the options that name a model to one of the three kinds of model."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.config.translating import ModelOptions, ServerOptions
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.formats.languages import Languages
from nmt_tf.graph.members import ensemble_runs
from nmt_tf.runs import exports
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.memory_files import MemoryFiles
from nmt_tf.translation.model import Model, engine_for
from nmt_tf.translation.reranking import Reranker
from nmt_tf.translation.run_model import RunModel

_Model = TypeVar("_Model", bound=Model)


def find_model(
    path: FilePath,
    search_options: Mapping[str, Any] | None = None,
    ensemble: Sequence[str] = (),
    memory: Sequence[str] | None = None,
    asked: Languages = ("", ""),
    engine: str = "auto",
) -> RunModel | ExportModel:
    """A model on disk. The arguments are the values of those flags, and with `ensemble`, `path` may be empty."""
    location = None if ensemble else exports.find_model(user_path(path))
    if isinstance(location, Path):
        return _with_memory(ExportModel(location, search_options or {}, engine), memory, asked)
    engine_for("a run folder", False, engine)
    runs = [location] if location else ensemble_runs(os.fspath(path), ensemble)
    if runs[0].config().data.is_multilingual:
        return _with_memory(RunModel.open(runs, search_options or {}), memory, asked)
    return RunModel.open(runs, search_options or {}, memory)


def _with_memory(model: _Model, names: Sequence[str] | None, asked: Languages) -> _Model:
    """For a model whose graph cannot take the files."""
    if names is not None:
        model.task.refuse_idle(["memory"])
    if names:
        model.memory_files = MemoryFiles(names, model.ask_languages(), model.choosing(*asked).chosen)
    elif names is not None and model.may_have_memory:
        raise UserError(f"--memory= cannot remove what is built into {model.name}", "export again with --memory=")
    return model


def model_of(given: Mapping[str, Any]) -> Model:
    """`given` has options of `ModelOptions`, `ServerOptions` and `SearchConfig`."""
    options, server, search = ModelOptions.pick(given), ServerOptions.pick(given), SearchConfig.among(given)
    asked = options.source_lang, options.target_lang
    if bool(options.model or options.ensemble) == bool(server.server):
        raise UserError("give either --model or --server", "see --help")
    if not server.server:
        return find_model(options.model, search, options.ensemble, given.get("memory"), asked, options.engine)
    if options.engine != "auto":
        raise UserError("--engine has no effect with --server", "give it to the server")

    from nmt_tf.translation.remote_model import RemoteModel  # its HTTP library would slow every command's start

    return _with_memory(RemoteModel(server, search), given.get("memory"), asked)


def reranker_of(options: ModelOptions) -> Reranker | None:
    if not options.lm:
        return None
    model = find_model(options.lm)
    model.task.require(LANGUAGE_MODELLING, f"--lm={options.lm}", "give a model trained with --model=rnn_lm or its like")
    return Reranker(model, options.lm_weight)
