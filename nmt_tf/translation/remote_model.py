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
from nmt_tf.translation.fingerprints import Fingerprint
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
        self._is_pool = len({client.url for client in self._calls}) > 1
        self._fingerprints: dict[str, Fingerprint] = {}  # by the addresses of the servers that have been checked
        self._asking = threading.Lock()

    def call(self, signature: str, columns: Columns) -> list[Row]:
        while True:
            with self._lock:
                client = min((each for each in self._calls if each not in self._failed), key=self._calls.__getitem__)
                self._calls[client] += 1
            try:
                self._check(client)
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
        with self._asking:
            if not self._has_asked:
                self._ask_all()
                self._has_asked = True
        return self.languages

    def _ask_all(self) -> None:
        for client in self._calls:
            try:
                self._check(client)
            except Unreachable as error:
                self._give_up_on(client, error)
        try:
            (row,) = self.call("languages", {"text": [""]})
            self.languages = split_at_commas(row["source_lang"]), split_at_commas(row["target_lang"])
        except UnexpectedAnswer:
            _log.warning(f"{self.name} does not tell its languages, so they are not checked. Export it again.")

    def _check(self, client: Client) -> None:
        """Before its first text, a server of a pool must show that it has the model of the others."""
        if not self._is_pool or client.url in self._fingerprints:
            return
        own = Fingerprint.of(client)
        with self._lock:
            for url, other in self._fingerprints.items():
                if difference := own.difference_from(other):
                    cause = f"{url} and {client.url} serve different models, with other {difference}"
                    raise UserError(cause, "give --server only servers of one export")
            self._fingerprints[client.url] = own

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
