"""Translating through the REST API of a running TF Serving."""

import http.client
import json
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from time import sleep
from typing import Any

from nmt_tf.errors import UserError
from nmt_tf.serving.translator import Row

_MODEL_URL = re.compile(r"(https?://[^/@?#]+[^?#]*/v1/models/[^/:?#]+(/(versions|labels)/[^/:?#]+)?)(:predict|/)?")
_BUSY = {429, 502, 503, 504}
_LONGEST_PAUSE = 30
_QUOTED_CHARACTERS = 300


class _TransientError(Exception):
    pass


class ServingClient:
    """Has the methods of `Rows`. A request changes nothing on the server, so any can be sent again."""

    def __init__(self, url: str, timeout: float, retries: int, greedy: bool = False) -> None:
        match = _MODEL_URL.fullmatch(url)
        if not match or not re.fullmatch("[!-~]+", url):
            raise UserError("--server must name a model, as in http://localhost:8501/v1/models/nmt")
        self._url, self._timeout, self._retries = match[1], timeout, retries
        self._default = "greedy" if greedy else "serving_default"

    def translate(self, texts: Sequence[str]) -> list[Row]:
        return self._predict(self._default, text=list(texts))

    def sample(self, texts: Sequence[str], first_seed: int, temperature: float) -> list[Row]:
        seeds = list(range(first_seed, first_seed + len(texts)))
        return self._predict("sample", text=list(texts), seed=seeds, temperature=[temperature] * len(texts))

    def _predict(self, signature: str, **inputs: list[Any]) -> list[Row]:
        body = json.dumps({"signature_name": signature, "inputs": inputs}, ensure_ascii=False).encode()
        reply = self._post_with_retries(body)
        try:
            outputs = json.loads(reply)["outputs"]
            columns = zip(inputs["text"], outputs["translation"], outputs["error"], strict=True)
            rows = [Row(translation, error) for _, translation, error in columns]
            "".join(field for row in rows for field in row).encode()  # fails unless all are text
            return rows
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self._url} did not answer as an nmt_tf export does; check --server") from None

    def _post_with_retries(self, body: bytes) -> bytes:
        for attempt in range(self._retries + 1):
            if attempt:
                sleep(min(2 ** (attempt - 1), _LONGEST_PAUSE))
            try:
                return self._post(body)
            except _TransientError as error:
                cause = str(error)
        raise UserError(
            f"{self._url} failed {self._retries + 1} time(s), last with {cause}; "
            "check that the server runs, or lower --batch_size, or raise --timeout"
        )

    def _post(self, body: bytes) -> bytes:
        request = urllib.request.Request(f"{self._url}:predict", body, {"Content-Type": "application/json"})
        try:
            try:
                with urllib.request.urlopen(request, timeout=self._timeout) as response:
                    return response.read()
            except urllib.error.HTTPError as error:
                with error:
                    text = " ".join(error.read(_QUOTED_CHARACTERS).decode(errors="replace").split())
                cause = f"HTTP {error.code} {''.join(filter(str.isprintable, text))}"
                if error.code in _BUSY:
                    raise _TransientError(cause) from None
                raise UserError(f"{self._url} answered {cause}; check --server and the server's log") from None
        except (http.client.InvalidURL, UnicodeError) as error:
            raise UserError(f"--server is not a valid address ({error}); correct it") from None
        except (OSError, http.client.HTTPException) as error:
            raise _TransientError(repr(getattr(error, "reason", error))) from None
