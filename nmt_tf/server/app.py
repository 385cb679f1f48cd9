"""The ASGI application: the three APIs, corrections, the page, and what a monitor asks."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import AsyncIterator, Mapping
from importlib import resources

import prometheus_client
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nmt_tf.config.lists import as_flag
from nmt_tf.server import corrections_api, deepl_api, libretranslate_api, tf_serving_api
from nmt_tf.server.corrections import Corrections
from nmt_tf.server.directions import directions
from nmt_tf.server.endpoints import Endpoints, Json
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.models import ServedModel


def application(
    endpoints: Endpoints, models: Mapping[str, ServedModel], figures: Metrics, corrections: Corrections | None
) -> Starlette:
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
            }
            for model in models.values()
        ]
        return {"status": "ok", "needs_key": bool(endpoints.api_key), "models": described}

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
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _no_such_endpoint})


async def _no_such_endpoint(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse(dict.fromkeys(("error", "message"), error.detail), error.status_code, error.headers)


def _page() -> tuple[str, str]:
    """The page with its style and script in it, and a policy by which a browser runs and fetches nothing else."""
    files = resources.files(__package__)
    markup, policy = (files / "page.html").read_text("utf-8"), "default-src 'none'; connect-src 'self'; img-src data:"
    for element, name in (("style", "page.css"), ("script", "page.js")):
        content = (files / name).read_text("utf-8")
        markup = markup.replace(f"<{element}>", f"<{element}>{content}")
        policy += f"; {element}-src 'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
    return markup, f"{policy}; frame-ancestors 'none'; form-action 'none'"
