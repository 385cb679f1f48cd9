"""The ASGI application: the three APIs, corrections, the page, and what a monitor asks."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from importlib import resources

import prometheus_client
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nmt_tf.config.lists import as_flag
from nmt_tf.formats.languages import english_name, has_locale, is_right_to_left, primary_code, standard_tag
from nmt_tf.server import corrections_api, deepl_api, libretranslate_api, tf_serving_api
from nmt_tf.server.corrections import Corrections
from nmt_tf.server.directions import directions
from nmt_tf.server.endpoints import Endpoints, Json
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.models import ServedModel

_SCRIPTS = "common.js", "server.js", "match.js", "details.js", "text.js", "correcting.js", "files.js", "start.js"


def application(
    endpoints: Endpoints,
    models: Mapping[str, ServedModel],
    figures: Metrics,
    corrections: Corrections | None,
    origins: Sequence[str],
) -> Starlette:
    """`origins` are the web sites whose pages may read its answers."""
    markup, policy = _page()

    async def page(*_: object) -> Response:
        return HTMLResponse(markup, headers={"Content-Security-Policy": policy})

    async def health(*_: object) -> Json:
        described = [
            {
                "name": model.name,
                "version": model.version.number,
                **dict(zip(("source_lang", "target_lang"), map(as_flag, model.languages), strict=True)),
                "translates": bool(directions([model])),
                "directions": [list(map(_described, each.languages)) for each in directions([model])],
            }
            for model in models.values()
        ]
        needs_key, takes_corrections = bool(endpoints.api_key), bool(corrections)
        return {"status": "ok", "needs_key": needs_key, "takes_corrections": takes_corrections, "models": described}

    async def metrics(*_: object) -> Response:
        content = prometheus_client.generate_latest(figures.registry)
        return Response(content, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(model.run()) for model in models.values()]
        yield
        for task in tasks:
            task.cancel()

    routes = [
        *(route for api in (tf_serving_api, libretranslate_api, deepl_api) for route in api.routes(endpoints, models)),
        *(corrections_api.routes(endpoints, models, corrections) if corrections else []),
        endpoints.route("/", "GET", page, is_open=True),
        endpoints.route("/health", "GET", health, is_open=True),
        endpoints.route("/metrics", "GET", metrics),
    ]
    cors = Middleware(
        CORSMiddleware, origins, ["GET", "POST", "DELETE"], ["*"], expose_headers=["Content-Disposition", "Retry-After"]
    )
    return Starlette(
        routes=routes,
        middleware=[cors] if origins else [],
        lifespan=lifespan,
        exception_handlers={HTTPException: _no_such_endpoint},
    )


def _described(language: str) -> Json:
    writing = "rtl" if is_right_to_left(language) else "ltr" if has_locale(primary_code(language)) else "auto"
    return {"code": language, "tag": standard_tag(language, "-"), "name": english_name(language), "writing": writing}


async def _no_such_endpoint(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse(dict.fromkeys(("error", "message"), error.detail), error.status_code, error.headers)


def _page() -> tuple[str, str]:
    """The page with its style and script in it, and a policy by which a browser runs and fetches nothing else."""
    folder = resources.files(__package__) / "page"
    markup, policy = (folder / "page.html").read_text("utf-8"), "default-src 'none'; connect-src 'self'; img-src data:"
    for element, names in (("style", ["page.css"]), ("script", _SCRIPTS)):
        content = "".join((folder / name).read_text("utf-8") for name in names)
        markup = markup.replace(f"<{element}>", f"<{element}>{content}")
        policy += f"; {element}-src 'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
    return markup, f"{policy}; frame-ancestors 'none'; form-action 'none'"
