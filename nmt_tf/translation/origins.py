"""Which file a translation came from, as its record tells: one that has been renamed, or the one named as --output."""

import contextlib
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.files import atomic
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.languages import is_language
from nmt_tf.formats.updating import open_update
from nmt_tf.formats.updating.record import ENDING, parse_record, record_path
from nmt_tf.formats.updating.target import Target

_LEAST_SHARE = 0.5  # of a file's texts, for a record to be that file's
_MAY_BE_LANGUAGE = re.compile(r"(?:^|[/._])([a-z]{2})(?:[-_]\w+)?(?=[/.])")


def refuse_swapped(source: Path, output: Path, languages: Languages) -> None:
    """A translation's own source must never be updated from it."""
    if not output.is_file() or record_path(output.resolve()).exists():
        return
    if (recorded := _recorded(source.resolve())) and _share(_texts(output, languages), recorded) >= _LEAST_SHARE:
        raise UserError(f"{source} is a translation of {output}", "swap --input and --output")


class Renames:
    """A source file that got another name takes its translation along, with people's corrections."""

    def __init__(self, target: Path, outputs: Collection[Path], languages: Languages) -> None:
        self._target, self._languages = target, languages
        self._recorded: dict[Path, set[str]] = {}  # by each translation whose source file went
        for record in sorted(target.rglob(f".?*{ENDING}")):
            path = record.with_name(record.name[1:].removesuffix(ENDING))
            if path not in outputs and not any(part.startswith(".") for part in path.relative_to(target).parts):
                self._recorded[path] = _recorded(path)

    def follow(self, source: Path, output: Path) -> None:
        """Give `output` the record, and the text if it lacks that, of the translation that `source` had before."""
        if record_path(output).exists():
            return
        # Either the old translation is still there, or a person has renamed it without its hidden record.
        fitting = [path for path in self._recorded if path.is_file() != output.exists() and self._fits(path, output)]
        texts = _texts(source, self._languages) if fitting else set()
        shares = {path: _share(texts, self._recorded[path]) for path in fitting}
        old = max(shares, key=lambda path: (shares[path], path.name == output.name), default=None)
        if old is None or shares[old] < _LEAST_SHARE:
            return
        if old.is_file():
            _copy(old, output)
            _copy(record_path(old), record_path(output))
        else:
            record_path(old).replace(record_path(output))
            del self._recorded[old]

    def _fits(self, old: Path, output: Path) -> bool:
        """A folder such as de/, within the output, has the same sources in another language."""
        old_languages, languages = (
            set(filter(is_language, _MAY_BE_LANGUAGE.findall(path.relative_to(self._target).as_posix())))
            for path in (old, output)
        )
        return ending(old.name) == ending(output.name) and old_languages <= languages


def _recorded(translation: Path) -> set[str]:
    """The texts of its source. A record that cannot be read is reported when its own file is updated."""
    with contextlib.suppress(UserError, OSError):
        path = record_path(translation)
        return {text for unit in parse_record(path, path.read_bytes()).units for text in unit.source}
    return set()


def _texts(path: Path, languages: Languages) -> set[str]:
    with contextlib.suppress(UserError, OSError):
        return set(open_update(path, Target("-", path), languages, lambda *_: ()).file.texts)
    return set()


def _share(texts: set[str], recorded: set[str]) -> float:
    return len(texts & recorded) / max(1, len(texts))


def _copy(path: Path, copy: Path) -> None:
    with atomic(copy) as scratch:
        shutil.copy(path, scratch)
