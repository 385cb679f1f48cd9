"""Confirming, listing and deleting corrections. Each needs the key for corrections, and no other."""

import asyncio
import itertools
from collections.abc import Mapping

from starlette.requests import Request
from starlette.routing import Route

from nmt_tf.config.serving import CORRECTIONS_KEY_VARIABLE
from nmt_tf.formats.entries import Languages, memory_context, split_context
from nmt_tf.server.corrections import Correction, Corrections
from nmt_tf.server.directions import direction_for
from nmt_tf.server.endpoints import Endpoints, Fields, Json, text_field
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused

_LISTED = 10_000  # in one answer


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel], corrections: Corrections) -> list[Route]:
    def languages_of(fields: Fields) -> Languages:
        """As the model names them."""
        source, target = (text_field(fields, name, "") for name in ("source_lang", "target_lang"))
        direction = direction_for(models.values(), source, target)
        if not (target or (len(models) == 1 and len(direction.served.languages[1]) < 2)):
            raise Refused(400, "target_lang is missing, and the server has several", "send it")
        if not all(direction.languages) and len(models) > 1:
            raise Refused(400, f"{direction.served.name} does not name its languages", "give it a server of its own")
        return direction.languages

    async def confirm_correction(_: Request, fields: Fields) -> Json:
        source, target = (text_field(fields, name).strip() for name in ("source", "target"))
        correction = Correction(*languages_of(fields), source, target, _context(fields))
        await asyncio.to_thread(corrections.confirm, correction)
        return _as_json(correction)

    async def delete_correction(_: Request, fields: Fields) -> Json:
        source = text_field(fields, "source").strip()
        await asyncio.to_thread(corrections.delete, languages_of(fields), source, _context(fields))
        return {}

    async def list_corrections(_: Request, fields: Fields) -> Json:
        start = _count(fields, "start") or 0
        found = await asyncio.to_thread(lambda: list(itertools.islice(corrections, start, start + _LISTED + 1)))
        return {
            "corrections": list(map(_as_json, found[:_LISTED])),
            "next": start + _LISTED if found[_LISTED:] else None,
        }

    handlers = {"POST": confirm_correction, "DELETE": delete_correction, "GET": list_corrections}
    return [
        endpoints.route("/corrections", method, handler, key=CORRECTIONS_KEY_VARIABLE)
        for method, handler in handlers.items()
    ]


def _context(fields: Fields) -> str:
    if not (context := text_field(fields, "context", "")).isprintable():
        raise Refused(400, "context has a control character", "remove it")
    return memory_context(context, _count(fields, "plural_form"))


def _count(fields: Fields, name: str) -> int | None:
    if fields.get(name) in (None, ""):
        return None
    if not ((digits := str(fields[name])).isdecimal() and len(digits) < 10):
        raise Refused(400, f"{name} is not a count", "give a number from 0")
    return int(digits)


def _as_json(correction: Correction) -> Json:
    context, plural_form = split_context(correction.context)
    return correction._asdict() | {"context": context, "plural_form": plural_form}
