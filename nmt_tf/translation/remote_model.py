"""An export behind one or more running servers, which share out the calls."""

import dataclasses
import logging
import threading
from collections.abc import Mapping
from typing import Any

from nmt_tf.config.data import Codes
from nmt_tf.config.lists import as_flag, split_at_commas
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.config.translating import SERVER_BATCH_SIZE, ServerOptions
from nmt_tf.errors import UserError
from nmt_tf.translation.client import Client, UnexpectedAnswer, Unreachable
from nmt_tf.translation.model import ANY_EXPORT_TAKES, Columns, Model, Row

_log = logging.getLogger(__name__)


class RemoteModel(Model):
    """Several threads may call it. Each call goes to the server with the fewest, so a fast server gets more."""

    task, is_remote, batch_size = TRANSLATION, True, SERVER_BATCH_SIZE

    def __init__(self, options: ServerOptions, search_options: Mapping[str, Any]) -> None:
        for name, value in search_options.items():
            if (name, value) not in ANY_EXPORT_TAKES.items():
                raise UserError(f"--{name} is built into the server's export", "remove it, or export again")
        self.name, self.languages = as_flag(options.server), ((), ())
        self.search = dataclasses.replace(SearchConfig(), **search_options)
        self.is_made_greedy, self.is_made_exact = "beam_size" in search_options, "glossary_mode" in search_options
        self._calls = {Client(url, options.timeout, options.retries): 0 for url in options.server}  # under way
        self.calls_at_once = len(self._calls)
        self._failed, self._lock, self._has_asked = set[Client](), threading.Lock(), False
        self._reads_matches: bool | None = None

    def call(self, signature: str, columns: Columns) -> list[Row]:
        while True:
            with self._lock:
                client = min((each for each in self._calls if each not in self._failed), key=self._calls.__getitem__)
                self._calls[client] += 1
            try:
                return client.call(signature, columns)
            except Unreachable as error:
                self._give_up_on(client, error)
            finally:
                with self._lock:
                    self._calls[client] -= 1

    def load(self, optimised: bool = False) -> None:
        """The servers have done that."""

    def reads_matches(self) -> bool:
        if self._reads_matches is None:
            try:
                self.call("with_match", dict.fromkeys(("text", "glossary", "match_source", "match_target"), ("",)))
                self._reads_matches = True
            except UnexpectedAnswer:
                self._reads_matches = False
        return self._reads_matches

    def identity(self) -> object:
        return self.search

    def ask_languages(self) -> tuple[Codes, Codes]:
        if not self._has_asked:
            try:
                (row,) = self.call("languages", {"text": [""]})
                self.languages = split_at_commas(row["source_lang"]), split_at_commas(row["target_lang"])
            except UnexpectedAnswer:
                _log.warning(
                    f"{self.name} does not tell its languages, so the file's are not checked. Export it again."
                )
            self._has_asked = True
        return self.languages

    def _give_up_on(self, client: Client, error: Unreachable) -> None:
        """Raises the error if no server is left."""
        with self._lock:
            is_new = client not in self._failed
            self._failed.add(client)
            if len(self._failed) == len(self._calls):
                self._failed.clear()  # so that a later call tries them all again
                raise error
        if is_new:
            _log.warning(f"{error.cause}. The other servers take over.")
