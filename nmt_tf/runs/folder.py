"""The run folder. It depends on no path to itself, so it can be moved."""

import contextlib
import dataclasses
import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.report import DROPPED_FILE, REPORT_FILE
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError
from nmt_tf.files import check_format, read_json, remove_unfinished, write_json
from nmt_tf.scoring.calibration import Calibration

_log = logging.getLogger(__name__)

FORMAT_VERSION = 3  # formats 1 and 2 have each option that is a list as one string, joined by commas
FORMAT_1_POLICY = "strip_spans"  # the only text policy there was, so format 1 does not name it
WEIGHTS = ("best", "averaged", "mixed")


class Credit(NamedTuple):
    """The pretrained model that a run's weights descend from, by fine-tuning or distillation."""

    model: str
    licence: str


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.json"

    @property
    def scores_file(self) -> Path:
        return self.path / "scores.json"

    @property
    def vocabulary_dir(self) -> Path:
        return self.path / "vocabulary"

    @property
    def policy_file(self) -> Path:
        return self.path / "text_policy.json"

    @property
    def memory_file(self) -> Path:
        """A copy of the pairs of --memory, so that the run does not depend on those files."""
        return self.path / "memory_pairs.json"

    @property
    def shortlist_file(self) -> Path:
        """A student's shortlist, which it translates and is exported with."""
        return self.path / "shortlist.npz"

    @property
    def distillation_file(self) -> Path:
        return self.path / "distillation.json"

    @property
    def distillation_dir(self) -> Path:
        """A student's text: what its teacher wrote, and the sets that it took over."""
        return self.path / "distillation"

    def shards(self, may_write: bool = False) -> Store:
        """Its audited corpus. This only saves time: it is made again from the files if it is missing."""
        return Store(self.path / "shards", may_write)

    @property
    def checkpoint_dir(self) -> Path:
        return self.path / "checkpoints"

    @property
    def log_dir(self) -> Path:
        return self.path / "tensorboard"

    @property
    def export_dir(self) -> Path:
        return self.path / "export"

    @property
    def origin(self) -> "RunFolder":
        """A copy of the run that this one was fine-tuned from."""
        return RunFolder(self.path / "origin")

    def distilled_file(self, option: str) -> Path:
        """A student's own copy of what this option names: train, valid, test or memory."""
        return self.distillation_dir.absolute() / f"{option}.jsonl"

    def distilled_terms(self) -> dict[str, str]:
        """Those that a student was given as --glossary."""
        return read_json(self.distillation_file)["terms"] if self.distillation_file.is_file() else {}

    def model_file(self, weights: str) -> Path:
        return self.path / f"{weights}.keras"

    def is_started(self) -> bool:
        return self.config_file.is_file()

    def config(self) -> RunConfig:
        config = RunConfig.from_stored(self._stored()["options"])
        if not self.distillation_dir.is_dir():
            return config
        options = config.options()
        for name in ("train", "valid", "test", "memory"):  # a student's own copies, whose folder may have moved
            own = self.distilled_file(name)
            options[name] = [own if Path(file).parts[-2:] == own.parts[-2:] else file for file in options[name]]
        return RunConfig.from_options(options)

    def scores(self) -> dict[str, Any]:
        return read_json(self.scores_file) if self.scores_file.is_file() else {}

    def trained_model_file(self, weights: str = "auto") -> Path:
        """The model file that `weights` names. By default, that of the weights which validated best."""
        self._stored()
        path = self.model_file(self.scores().get("selected", "best") if weights == "auto" else weights)
        if not path.is_file():
            raise UserError(f"{self.path} has no {path.name} yet", "let training go on")
        return path

    def calibration(self, model_file: Path) -> Calibration:
        return Calibration.of(self.scores().get(model_file.stem) or {})

    def corpus_fingerprint(self) -> str:
        return self._stored()["corpus_sha256"]

    def policy_name(self) -> str:
        """The name of its text policy."""
        return self._stored().get("text_policy", FORMAT_1_POLICY)

    def imported_from(self) -> str:
        return self._stored().get("imported_from", "")

    def credit(self) -> Credit | None:
        if stored := self._stored().get("pretrained"):
            return Credit(**stored)
        return Credit(name, "not recorded") if (name := self.imported_from()) else None

    def is_dropout_chosen(self) -> bool:
        """Whether its dropout is a default, which suits only a run of its length."""
        return bool(self._stored().get("is_dropout_chosen"))

    def check_corpus(self, fingerprint: str, files_checksum: str) -> None:
        """Other pairs are accepted if they come from the same files. An older run has no checksum of its files."""
        if self.corpus_fingerprint() == fingerprint:
            return
        stored = self._stored().get("files_sha256")
        if not files_checksum or stored not in (None, files_checksum):
            raise UserError(
                f"the training or validation text differs from what {self.path} was started with",
                "give the same data or choose a new --run_dir",
            )
        cause = "This release reads its files differently"
        if stored is None:
            cause += ", or they have changed"
        _log.warning(
            f"The pairs are not those that {self.path} was started with. {cause}. "
            "Validation scores from now on may not be comparable with the earlier ones."
        )

    def check_checkpoints(self) -> None:
        if self.model_file("best").exists() and not any(self.checkpoint_dir.glob("step-*")):
            raise UserError(
                f"{self.path} has a model but no checkpoint to go on from",
                f"restore {self.checkpoint_dir}, use the model with nmt_tf.export, or choose a new --run_dir",
            )

    def save_config(
        self,
        config: RunConfig,
        policy_name: str,
        fingerprint: str,
        imported_from: str = "",
        files_checksum: str = "",
        credit: Credit | None = None,
        is_dropout_chosen: bool = False,
    ) -> None:
        content = {
            "format_version": FORMAT_VERSION,
            "text_policy": policy_name,
            "corpus_sha256": fingerprint,
            "files_sha256": files_checksum,
            "options": config.options(),
            "is_dropout_chosen": is_dropout_chosen,
            **({"pretrained": credit._asdict()} if credit else {}),
        }
        write_json(self.config_file, content | ({"imported_from": imported_from} if imported_from else {}))

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder against other writers. The system frees the lock however the process ends."""
        is_new = not self.path.exists()
        if self.is_started():
            self._stored()
        else:
            self._refuse_foreign_files()
        self.path.mkdir(parents=True, exist_ok=True)
        lock_file = self.path / ".lock"
        with lock_file.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(
                    f"{self.path} is in use by another training process", "stop it or choose a new --run_dir"
                ) from None
            shards, version = self.shards().contents(), self._config_version()
            try:
                remove_unfinished(self.path)
                remove_unfinished(self.checkpoint_dir)
                yield
            except Exception:
                if self._config_version() == version:  # its text was never accepted
                    self.shards().keep_only(shards)
                raise
            finally:
                if is_new and list(self.path.iterdir()) == [lock_file]:  # a refused command leaves nothing
                    lock_file.unlink()
                    self.path.rmdir()

    def _config_version(self) -> tuple[int, int] | None:
        return (self.config_file.stat().st_ino, self.config_file.stat().st_mtime_ns) if self.is_started() else None

    def _refuse_foreign_files(self) -> None:
        """A run writes its config.json first. Only its shards, and a student's lessons, are there any earlier."""
        written = [
            *(self.config_file, self.scores_file, self.policy_file, self.memory_file, self.shortlist_file),
            *(self.path / REPORT_FILE, self.path / DROPPED_FILE, *map(self.model_file, WEIGHTS)),
            *(self.vocabulary_dir, self.checkpoint_dir, self.origin.path),
        ]
        if not self._has_lessons():
            written += self.distillation_file, self.distillation_dir
        foreign = [path for path in written if os.path.lexists(path)] + self.shards().foreign_contents()
        if foreign:
            raise UserError(
                f"{self.path} is not a run folder, yet holds {foreign[0].relative_to(self.path)}",
                "choose a new --run_dir",
            )

    def _has_lessons(self) -> bool:
        try:
            return {"flags", "checksums", "lines"} <= read_json(self.distillation_file).keys()
        except (UserError, OSError):
            return False

    def _stored(self) -> dict[str, Any]:
        if not self.is_started():
            raise UserError(f"{self.path} is not a run folder, as it has no config.json", "give training's --run_dir")
        content = read_json(self.config_file)
        check_format(self.config_file, content, FORMAT_VERSION)
        if not {"options", "corpus_sha256"} <= content.keys():  # other programs number their formats too
            raise UserError(f"{self.config_file} was not written by nmt_tf", "give another folder")
        return content
