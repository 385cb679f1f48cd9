"""Translating through the REST API of a running TF Serving, or of our own server."""

import http.client
import json
import logging
import os
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from time import sleep
from typing import Any

from nmt_tf.config.serving import API_KEY_VARIABLE
from nmt_tf.errors import UserError

_log = logging.getLogger(__name__)
_MODEL_URL = re.compile(r"(https?://[^/@?#]+[^?#]*/v1/models/[^/:?#]+(/(versions|labels)/[^/:?#]+)?)(:predict|/)?")
_BUSY = {429, 502, 503, 504}
_LONGEST_PAUSE = 30
_TEXT_OUTPUTS = {"alternatives": [], "score": [], "languages": ["source_lang", "target_lang"]}
_QUOTED_CHARACTERS = 300


class _TransientError(Exception):
    """The request may succeed if it is sent again."""


class _TimedOut(_TransientError):
    """The client's time limit has passed, or the server's, for which it answers 504."""


class Unreachable(UserError):
    """The server has failed every attempt."""


class _TooLarge(UserError):
    """HTTP 413."""


class _UnexpectedAnswer(UserError):
    """Other outputs than those asked for; or HTTP 400, which is the answer to a signature that the export lacks."""


def api_key() -> str:
    key = os.environ.get(API_KEY_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise UserError(f"{API_KEY_VARIABLE} cannot be sent in a header", "use only ASCII letters, digits and signs")
    return key


class ServingClient:
    """A `Caller`. A request changes nothing on the server, so any can be sent again."""

    def __init__(self, url: str, timeout: float, retries: int) -> None:
        match = _MODEL_URL.fullmatch(url)
        if not match or not re.fullmatch("[!-~]+", url):
            raise UserError("--server must name a model", "write it as in http://localhost:8501/v1/models/nmt")
        self._url, self._timeout, self._retries = match[1], timeout, retries
        self._key = api_key()

    def call(self, signature: str, **columns: Sequence[Any]) -> list[dict[str, Any]]:
        """A batch that times out, or is too large for the server, is sent again in two halves."""
        inputs = {name: list(column) for name, column in columns.items()}
        half = len(inputs["text"]) // 2
        body = json.dumps({"signature_name": signature, "inputs": inputs}, ensure_ascii=False).encode()
        try:
            reply = self._post_with_retries(body, can_be_halved=half > 0)
        except (_TimedOut, _TooLarge):
            if not half:
                raise
            first, rest = (
                {name: own[part] for name, own in inputs.items()} for part in (slice(half), slice(half, None))
            )
            return self.call(signature, **first) + self.call(signature, **rest)
        try:
            outputs = json.loads(reply)["outputs"]
            rows = [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
            names = ["error", *_TEXT_OUTPUTS.get(signature, ["translation"])]
            texts = [row[name] for row in rows for name in names]
            if len(rows) == len(inputs["text"]) and all(isinstance(text, str) for text in texts):
                return rows
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise _UnexpectedAnswer(f"{self._url} did not answer as an nmt_tf export does", "check --server")

    def languages(self) -> tuple[str, str]:
        """The codes of the model's source and target language; "" where they are not known."""
        try:
            (row,) = self.call("languages", text=[""])
        except _UnexpectedAnswer:
            _log.warning("%s does not tell its languages, so the file's are not checked. Export it again.", self._url)
            return "", ""
        return row["source_lang"], row["target_lang"]

    def _post_with_retries(self, body: bytes, can_be_halved: bool) -> bytes:
        for attempt in range(self._retries + 1):
            if attempt:
                sleep(min(2 ** (attempt - 1), _LONGEST_PAUSE))
            try:
                return self._post(body)
            except _TransientError as error:
                if can_be_halved and isinstance(error, _TimedOut):
                    raise
                cause = str(error)
        raise Unreachable(
            f"{self._url} failed {self._retries + 1} time(s), last with {cause}",
            "check that the server runs, or raise --timeout and the server's --rest_api_timeout_in_ms",
        )

    def _post(self, body: bytes) -> bytes:
        try:
            request = urllib.request.Request(f"{self._url}:predict", body, {"Content-Type": "application/json"})
            if self._key:
                request.add_unredirected_header("Authorization", f"Bearer {self._key}")
            try:
                with urllib.request.urlopen(request, timeout=self._timeout) as response:
                    return response.read()
            except urllib.error.HTTPError as error:
                with error:
                    text = " ".join(error.read(_QUOTED_CHARACTERS).decode(errors="replace").split())
                cause = f"HTTP {error.code} {''.join(filter(str.isprintable, text))}"
                if error.code in _BUSY:
                    raise (_TimedOut if error.code == 504 else _TransientError)(cause) from None
                kind = {400: _UnexpectedAnswer, 413: _TooLarge}.get(error.code, UserError)
                raise kind(f"{self._url} answered {cause}", "check --server and the server's log") from None
        except UserError:  # which is a ValueError too
            raise
        except (http.client.InvalidURL, ValueError) as error:
            raise UserError(f"--server is not a valid address ({error})", "correct it") from None
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise (_TimedOut if isinstance(reason, TimeoutError) else _TransientError)(repr(reason)) from None
