"""Calling a signature through the REST API of a running TF Serving, or of our own server."""

import json
import re
from typing import Any

import requests
import urllib3

from nmt_tf.config.serving import MODEL_HEADER, api_key
from nmt_tf.errors import UserError
from nmt_tf.translation.model import Columns, Row

_MODEL_URL = re.compile(r"(https?://[^/@?#]+[^?#]*/v1/models/[^/:?#]+(/(versions|labels)/[^/:?#]+)?)(:predict|/)?")
_TOO_LARGE, _TIMED_OUT = 413, 504
_BUSY = {429, 502, 503, _TIMED_OUT}
_LONGEST_PAUSE = 30  # seconds
_TEXT_OUTPUTS = {"alternatives": [], "score": [], "languages": ["source_lang", "target_lang"]}
_QUOTED_CHARACTERS = 300


class Unreachable(UserError):
    """The server has failed every attempt."""


class UnexpectedAnswer(UserError):
    """Other outputs than those asked for; or HTTP 400, which is the answer to a signature that the export lacks."""


class _RetryUnlessSlow(urllib3.Retry):
    """A batch that takes too long would do so again."""

    def increment(self, *arguments: Any, **named: Any) -> "_RetryUnlessSlow":
        if isinstance(error := named.get("error"), urllib3.exceptions.ReadTimeoutError):
            raise error
        return super().increment(*arguments, **named)


class Client:
    """A request changes nothing on the server, so any can be sent again."""

    def __init__(self, url: str, timeout: float, retries: int) -> None:
        match = _MODEL_URL.fullmatch(url)
        if not match or not re.fullmatch("[!-~]+", url):
            raise UserError("--server must name a model", "write it as in http://localhost:8501/v1/models/nmt")
        self.url, self._timeout, self._retries = match[1], timeout, retries
        self.checksum = ""  # of the model that answered last; only our own server tells it
        self._for_one_text = self._session(urllib3.Retry, _BUSY)
        self._for_batches = self._session(_RetryUnlessSlow, _BUSY - {_TIMED_OUT})

    def call(self, signature: str, columns: Columns) -> list[Row]:
        """A batch that times out, or is too large for the server, is sent again in two halves."""
        inputs = {name: list(column) for name, column in columns.items()}
        half = len(inputs["text"]) // 2
        body = json.dumps({"signature_name": signature, "inputs": inputs}, ensure_ascii=False).encode(errors="replace")
        response = self._post(self._for_batches if half else self._for_one_text, body)
        if response is None or (half and response.status_code in (_TOO_LARGE, _TIMED_OUT)):
            first = self.call(signature, {name: column[:half] for name, column in inputs.items()})
            return first + self.call(signature, {name: column[half:] for name, column in inputs.items()})
        if response.status_code != 200:
            raise self._refusal(response)
        self.checksum = response.headers.get(MODEL_HEADER, "")
        try:
            outputs = json.loads(response.content)["outputs"]
            rows = [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
            names = ["error", *_TEXT_OUTPUTS.get(signature, ["translation"])]
            if len(rows) == len(inputs["text"]) and all(isinstance(row[name], str) for row in rows for name in names):
                return rows
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise UnexpectedAnswer(f"{self.url} did not answer as an nmt_tf export does", "check --server")

    def _session(self, kind: type[urllib3.Retry], statuses: set[int]) -> requests.Session:
        retry = kind(
            self._retries,
            allowed_methods=None,
            status_forcelist=statuses,
            backoff_factor=1,
            backoff_max=_LONGEST_PAUSE,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        session = requests.Session()
        session.mount(self.url.partition(":")[0] + "://", requests.adapters.HTTPAdapter(max_retries=retry))
        session.headers["Content-Type"] = "application/json"
        if key := api_key():
            session.headers["Authorization"] = f"Bearer {key}"
        session.auth = lambda request: request  # or a password from ~/.netrc would replace the key
        return session

    def _post(self, session: requests.Session, body: bytes) -> requests.Response | None:
        """None if a batch took too long."""
        try:
            return session.post(f"{self.url}:predict", body, timeout=self._timeout, allow_redirects=False)
        except requests.ReadTimeout:
            return None
        except ValueError as error:
            raise UserError(f"--server is not a valid address ({error})", "correct it") from None
        except requests.RequestException as error:
            raise self._unreachable(str(getattr(error.args[0], "reason", error))) from None

    def _refusal(self, response: requests.Response) -> UserError:
        text = " ".join(response.content[:_QUOTED_CHARACTERS].decode(errors="replace").split())
        cause = f"HTTP {response.status_code} {''.join(filter(str.isprintable, text))}"
        if response.status_code in _BUSY:
            return self._unreachable(cause)
        kind = UnexpectedAnswer if response.status_code == 400 else UserError
        return kind(f"{self.url} answered {cause}", "check --server and the server's log")

    def _unreachable(self, cause: str) -> Unreachable:
        return Unreachable(
            f"{self.url} failed {self._retries + 1} time(s), last with {cause}",
            "check that the server runs, or raise --timeout and the server's --rest_api_timeout_in_ms",
        )
