"""Folders of numbered exports, as TF Serving watches them."""

import fcntl
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError, writing_to
from nmt_tf.files import atomic, check_format, read_json, remove_unfinished, write_json
from nmt_tf.runs.folder import RunFolder

FORMAT_VERSION = 1
FORMATS = {"saved_model": "saved_model.pb", "ctranslate2": "model.bin"}  # each with the file that marks it
MEMORY_FILE = Path("assets.extra", "memory_pairs.json")  # for `evaluate` and the next export; the graph has a copy
AMBIGUOUS_FILE = Path("assets.extra", "memory_contexts.json")  # those of its pairs that only a context tells apart
GLOSSARY_FILE = Path("assets.extra", "glossary.json")  # for the next export that training writes
LITERT_DIR = Path("assets.extra", "litert")  # holds the next two
LITERT_NETWORK, LITERT_GRAPH = "model.tflite", "graph"  # the network in int8, and a SavedModel of all the rest
COMPILING = "compile"  # the signature by which an export with XLA compiles its search for every shape
_DESCRIPTION = Path("assets.extra", "nmt_tf.json")


def is_export(path: Path) -> bool:
    return _format_of(path) == "saved_model"


def newest_first(export_dir: Path) -> list[Path]:
    return sorted(filter(is_export, _numbered(export_dir)), key=lambda path: -int(path.name))


def newest_export(export_dir: Path) -> Path | None:
    return next(iter(newest_first(export_dir)), None)


def find_model(path: Path) -> RunFolder | Path:
    """What `--model` names: a run folder, or the folder of one SavedModel."""
    if RunFolder(path).is_started():
        return RunFolder(path)
    export = path if is_export(path) else newest_export(path)
    if export is None and "ctranslate2" in map(_format_of, (path, *_numbered(path))):
        raise UserError(f"{path} is for CTranslate2's own library", "give a run folder or a SavedModel")
    if export is None:
        raise UserError(f"{path} holds no model", "give a run folder, an export, or a folder of numbered exports")
    return export


def read_description(export: Path) -> dict[str, Any]:
    if not (export / _DESCRIPTION).is_file():
        raise UserError(f"{export} has no {_DESCRIPTION}", "give a whole export written by nmt_tf")
    content = read_json(export / _DESCRIPTION)
    check_format(export / _DESCRIPTION, content, FORMAT_VERSION)
    return content


def read_terms(export: Path) -> dict[str, str]:
    return read_json(export / GLOSSARY_FILE) if (export / GLOSSARY_FILE).is_file() else {}


def described_versions(export_dir: Path) -> list[tuple[Path, dict[str, Any]]]:
    """The SavedModels that nmt_tf wrote there, newest first, each with its description."""
    versions = (path for path in newest_first(export_dir) if (path / _DESCRIPTION).is_file())
    return [(path, read_json(path / _DESCRIPTION)) for path in versions]


def check_export_dir(export_dir: Path, run: RunFolder, format: str = "saved_model") -> None:
    """Refuse an unusable export folder now, and not after hours of training."""
    existing = next(path for path in (export_dir, *export_dir.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"cannot export to {export_dir}, as {existing} is not a writable folder", "change --export_dir")
    if _format_of(export_dir):
        raise UserError(f"{export_dir} is itself an export", "give --export_dir the folder above it")
    if others := {_format_of(version) for version in _numbered(export_dir)} - {format, None}:
        raise UserError(f"{export_dir} holds {others.pop()} exports", f"give --export_dir a folder for {format} alone")
    if export_dir.resolve() == run.path.resolve():
        raise UserError(f"{export_dir} is the run folder", "give --export_dir a folder of its own")


def add_version(export_dir: Path, write: Callable[[Path], None], description: dict[str, Any]) -> Path:
    """Have `write` fill a hidden folder, then give it the next number. A server never sees half a version."""
    export_dir.mkdir(parents=True, exist_ok=True)
    with (export_dir / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # exports take turns, so an unfinished folder was left by a killed export
        remove_unfinished(export_dir)
        version = export_dir / str(1 + max((int(path.name) for path in _numbered(export_dir)), default=0))
        with writing_to(export_dir), atomic(version) as scratch:
            write(scratch)
            (scratch / _DESCRIPTION).parent.mkdir(exist_ok=True)
            write_json(scratch / _DESCRIPTION, {"format_version": FORMAT_VERSION, **description})
    return version


def _format_of(path: Path) -> str | None:
    return next((format for format, file in FORMATS.items() if (path / file).is_file()), None)


def _numbered(export_dir: Path) -> list[Path]:
    return [path for path in export_dir.glob("*") if path.name.isascii() and path.name.isdigit()]
