"""The page in an export that says what the model is."""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from nmt_tf.config.distillation import DistillationOptions
from nmt_tf.config.lists import as_flag
from nmt_tf.config.options import flag_value
from nmt_tf.config.run import PATH_OPTIONS
from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.named import describe_corpus
from nmt_tf.files import read_json
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.figures import LABELS
from nmt_tf.version import __version__

CARD_FILE = Path("assets.extra", "model_card.md")
_LIBRARIES = ("tensorflow", "tensorflow-text", "keras", "sentencepiece", "sacrebleu")


def model_card(
    run: RunFolder,
    model_files: Sequence[Path],
    search: SearchConfig,
    parameters: int,
    built_in: Mapping[str, int],
    prefixes: Sequence[str] = (),
    xla: bool = False,
    litert: bool = False,
) -> str:
    """Of an ensemble, the data, scores and flags are those of `run`, its first member."""
    config = dataclasses.replace(run.config(), search=search)
    data = config.data
    # An export gets passed on, so it names the user's files but not their folders.
    options: dict[str, Any] = {
        name: _without_folders(value) if name in PATH_OPTIONS else flag_value(value)
        for name, value in config.options().items()
    }
    corpora = [describe_corpus(data.corpus)] if data.corpus else []
    if data.prepared or any(data.files("train")):
        corpora.append("the files named under Flags")
    facts = {"corpus": "; ".join(corpora), "SHA-256 of the training and validation text": run.corpus_fingerprint()}
    # An imported model's training is unknown, so the card gives only its shape and search.
    if imported := run.imported_from():
        shown = {*vars(config.model), *vars(search)}
        facts, options = {"imported from": imported}, {name: options[name] for name in options if name in shown}
    elif run.origin.is_started():
        facts["fine-tuned from"] = run.origin.imported_from() or options["init_from"]
    if run.distillation_file.is_file():
        facts["distilled from"] = _without_folders(
            DistillationOptions.pick(read_json(run.distillation_file)["flags"]).teacher
        )
    if credit := run.credit():
        facts |= {"pretrained model": credit.model, "its licence": credit.licence}
    members = ", ".join(RunFolder(file.parent).config().architecture.model for file in model_files)
    sections = {
        "Model": {
            **{f"{side} language": as_flag(getattr(data, f"{side}_lang")) or "not given" for side in config.task.sides},
            "architecture": members if len(model_files) == 1 else f"an ensemble of {members}; below is only the first",
            **({"search": "compiled by XLA; TF Serving needs --xla_cpu_compilation_enabled"} if xla else {}),
            **({"also holds": "the network in int8, for LiteRT; the scores below are for float32"} if litert else {}),
            "text policy": run.policy_name(),
            "parameters": f"{parameters:,}",
            **{f"{name.replace('_', ' ')} built in": f"{size:,}" for name, size in built_in.items()},
            **({"privacy": "this export holds the whole text of its memory"} if built_in.get("memory_pairs") else {}),
            **({"language prefixes": " ".join(prefixes)} if prefixes else {}),
        },
        "Data": facts,
        "Scores": _scores(run, model_files[0].stem),
        "Flags": {f"--{name}": value for name, value in options.items() if value != "" and name != "data_dir"},
        "Versions": {"nmt_tf": __version__, **{name: metadata.version(name) for name in _LIBRARIES}},
    }
    return "# Model card\n" + "".join(f"\n## {title}\n\n{_as_text(facts)}" for title, facts in sections.items())


def _without_folders(names: str | tuple[str, ...]) -> str:
    return Path(names).name if isinstance(names, str) else as_flag(Path(name).name for name in names)


def _scores(run: RunFolder, weights: str) -> dict[str, str]:
    scores = run.scores().get(weights)
    if not scores:
        return {"validation": "not recorded"}
    steps = scores.get("steps") or [scores["step"]]
    return {
        "weights": f"{weights}, from step {', '.join(map(str, steps))}",
        **{f"validation {label}": f"{scores[name]:.2f}" for name, label in LABELS.items() if name in scores},
        "method": f"{run.config().task.validation_method}; these sentences also chose the weights",
    }


def _as_text(facts: Mapping[str, Any]) -> str:
    """An indented block, in which Markdown and HTML stay text."""
    lines = (f"{name}={value}" if name.startswith("--") else f"{name}: {value}" for name, value in facts.items())
    return "".join(f"    {' '.join(line.splitlines())}\n" for line in lines)
