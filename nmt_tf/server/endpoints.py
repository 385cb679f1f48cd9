"""What every endpoint shares: the API key, the limits, a request's fields, and errors as JSON."""

import asyncio
import contextlib
import hmac
import ipaddress
import json
import logging
import time
import traceback
import urllib.parse
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message

from nmt_tf.config.serving import API_KEY_VARIABLE, CORRECTIONS_KEY_VARIABLE, ServeOptions
from nmt_tf.errors import UserError
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.refusals import Refused, client_left

Fields = dict[str, Any]  # of a form, a name that is repeated has a list, and a file has its name and its bytes
Json = Mapping[str, object] | Sequence[object]
Handler = Callable[[Request, Fields], Awaitable[Response | Json]]

_MOST_FIELDS = 10_000
_SILENCE_SECONDS = 30  # of a client in the middle of its request
_BODIES_HELD = 50  # times --max_body_bytes, over all requests
_KEY_NAMES = {API_KEY_VARIABLE: "the API key", CORRECTIONS_KEY_VARIABLE: "the key for corrections"}
_log = logging.getLogger(__name__)


class Endpoints:
    def __init__(self, options: ServeOptions, keys: Mapping[str, str], metrics: Metrics) -> None:
        """`keys` are by the names of their variables."""
        self._keys, self.api_key, self.answers_weblate = keys, keys[API_KEY_VARIABLE], options.weblate
        self._options, self._metrics = options, metrics
        self._is_private = is_loopback(options.host) and not self.api_key
        self._held_bytes = 0

    def route(
        self,
        path: str,
        methods: str,
        handler: Handler,
        is_open: bool = False,
        error: str = "error",
        key: str = API_KEY_VARIABLE,
    ) -> Route:
        """`key` is the variable of the key that it needs, unless it `is_open`. `error` names an error's message."""

        async def endpoint(request: Request) -> Response:
            began, name = time.perf_counter(), handler.__name__
            try:
                response = await self._answer(request, handler, "" if is_open else key)
            except UserError as refusal:
                status = refusal.status if isinstance(refusal, Refused) else 400
                message = str(refusal).encode(errors="replace").decode()
                response = JSONResponse({error: message}, status, {"Retry-After": "1"} if status == 429 else None)
            except Exception as failure:  # whose message may quote a user's text, so only its place is logged
                place = traceback.extract_tb(failure.__traceback__)[-1]
                _log.error(f"{name} failed with {type(failure).__name__} at {place.filename}:{place.lineno}.")
                response = JSONResponse({error: "the server failed; see its log"}, 500)
            self._metrics.requests.labels(name, response.status_code).inc()
            self._metrics.seconds.labels(name).observe(time.perf_counter() - began)
            return response

        return Route(path, endpoint, methods=methods.split(), name=handler.__name__)

    async def _answer(self, request: Request, handler: Handler, key: str) -> Response:
        # A web page can point a name of its own at this machine, and would then read the answers.
        if self._is_private and not is_loopback(_host_of(request)):
            raise Refused(403, "the request is for another host", f"use localhost, or set {API_KEY_VARIABLE}")
        body = bytearray()
        try:
            await self._read(request, body)
            fields = await _fields(request, bytes(body))
            if self._keys.get(key):
                self._check_key(request, fields, key)
            async with _while_connected(request):
                answer = await handler(request, fields)
        finally:
            self._held_bytes -= len(body)
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    async def _read(self, request: Request, body: bytearray) -> None:
        limit, chunks = self._options.max_body_bytes, request.stream()
        too_large = Refused(413, f"the request has over {limit:,} bytes", "send less, or raise --max_body_bytes")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        try:
            while True:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    chunk = await anext(chunks, None)
                if chunk is None:
                    return
                if len(body) + len(chunk) > limit:
                    raise too_large
                if chunk and self._held_bytes > _BODIES_HELD * max(limit, 10**6):
                    raise Refused(429, "too many requests are waiting", "try again soon")
                body += chunk
                self._held_bytes += len(chunk)
        except (TimeoutError, ClientDisconnect):
            raise Refused(408, "the request was not sent whole", "send it again") from None

    def _check_key(self, request: Request, fields: Fields, variable: str) -> None:
        places = request.headers.get("authorization", "").partition(" ")[2], *map(fields.get, ("api_key", "auth_key"))
        sent = [key.encode(errors="replace") for key in places if key and isinstance(key, str)]
        if not any(hmac.compare_digest(key, self._keys[variable].encode()) for key in sent):
            cause = f"{_KEY_NAMES[variable]} is {'wrong' if sent else 'missing'}"
            raise Refused(403, cause, f"send the server's {variable}")


@contextlib.asynccontextmanager
async def _while_connected(request: Request) -> AsyncIterator[None]:
    """The block is cancelled if the client leaves. The request's body must have been read."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        if limit.expired():
            raise client_left() from None
        raise


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def _host_of(request: Request) -> str:
    with contextlib.suppress(ValueError):
        return urllib.parse.urlsplit(f"//{request.headers.get('host', 'localhost')}").hostname or ""
    return ""


async def _fields(request: Request, body: bytes) -> Fields:
    """From the query and the body. JSON is known by its brace, as curl -d calls any body a form."""
    kind, pairs = request.headers.get("content-type", "").lower(), list[tuple[str, Any]]()
    try:
        pairs += _form(request.scope["query_string"])
        if kind.startswith("multipart/"):
            pairs += await _multipart(request, body)
        elif body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")) or (body and "json" in kind):
            content = json.loads(body)
            if not isinstance(content, dict):
                raise ValueError("it is not a JSON object")
            return _gathered(pairs) | content
        else:
            pairs += _form(body)
    except (ValueError, RecursionError, HTTPException) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else getattr(error, "detail", error)
        raise Refused(400, f"the request cannot be read ({cause})", "send JSON or a form, in UTF-8") from None
    return _gathered(pairs)


def _form(content: bytes) -> list[tuple[str, str]]:
    return urllib.parse.parse_qsl(content.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)


async def _multipart(request: Request, body: bytes) -> list[tuple[str, Any]]:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async with Request(request.scope, receive).form(max_files=1, max_part_size=len(body)) as form:
        return [
            (name, (value.filename or "", await value.read()) if isinstance(value, UploadFile) else value)
            for name, value in form.multi_items()
        ]


def _gathered(pairs: list[tuple[str, Any]]) -> Fields:
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in lists.items()}


def text_field(fields: Mapping[str, Any], name: str, default: str | None = None) -> str:
    value = default if fields.get(name) in (None, "") else fields[name]
    if not isinstance(value, str):
        raise Refused(400, f"{name} is missing, or is not one string", "send it")
    return value


def texts_field(fields: Mapping[str, Any], name: str) -> list[str]:
    texts: list[Any] = fields[name] if isinstance(fields.get(name), list) else [fields.get(name)]
    if not all(isinstance(text, str) for text in texts):
        raise Refused(400, f"{name} is missing, or is not text", "send a string or a list of strings")
    return texts
