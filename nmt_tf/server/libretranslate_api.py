"""LibreTranslate's API, which Weblate, Discourse and many other tools call."""

import asyncio
import functools
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from nmt_tf.formats import translatable_endings
from nmt_tf.formats.languages import english_name, standard_tag
from nmt_tf.server.detection import by_direction, choices_for
from nmt_tf.server.directions import Direction, ServedTranslator, directions, fitting_directions, is_weblates_probe
from nmt_tf.server.endpoints import Endpoints, Fields, Json, text_field, texts_field
from nmt_tf.server.markup import MarkupTexts
from nmt_tf.server.models import ServedModel
from nmt_tf.server.proxies import public_url
from nmt_tf.server.refusals import Refused
from nmt_tf.server.uploads import Uploads
from nmt_tf.translation.detecting import detected_in_all
from nmt_tf.translation.reports import is_flagged

_Answer = dict[str, Any]  # for one text

_NO_LIMIT = -1
_PAUSE_MS = 500  # in typing, after which a client's page translates


async def _of_text(translator: ServedTranslator, texts: Sequence[str], alternatives: bool) -> list[_Answer]:
    answers = [{"translatedText": row["translation"]} for row in await translator.answer(texts)]
    if alternatives:
        for answer, row in zip(answers, await translator.answer(texts, "alternatives"), strict=True):
            answer["alternatives"] = row["translations"]
    return answers


async def _of_html(translator: ServedTranslator, texts: Sequence[str], alternatives: bool) -> list[_Answer]:
    markup = MarkupTexts(translator, texts)
    answers: list[_Answer] = [
        {"translatedText": result.text, "refused": result.refused} for result in await markup.translations()
    ]
    if alternatives:
        for answer, others in zip(answers, await markup.alternatives(), strict=True):
            answer["alternatives"] = others
    return answers


def _source(fields: Fields) -> str:
    """Empty if it is to be detected."""
    return "" if (source := text_field(fields, "source", "auto")) == "auto" else source


def _detection(language: str, confidence: float) -> Json:
    return {"language": standard_tag(language, "-"), "confidence": round(100 * confidence)}


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel]) -> list[Route]:
    uploads = Uploads()

    def fitting(fields: Fields) -> list[Direction]:
        """`model` is a field of our own, for a server that has several models for one pair of languages."""
        name = text_field(fields, "model", "")
        named = [model for model in models.values() if name in ("", model.name)]
        return fitting_directions(named, _source(fields), text_field(fields, "target", "" if name else None))

    def named_pairs() -> list[list[str]]:
        pairs = (each.languages for each in directions(models.values()))
        return [[standard_tag(code, "-") for code in pair] for pair in pairs if all(pair)]

    async def translate(_: Request, fields: Fields) -> Json:
        texts, source = texts_field(fields, "q"), _source(fields)
        target, count = text_field(fields, "target", ""), str(fields.get("alternatives") or 0)
        if endpoints.answers_weblate and is_weblates_probe(models.values(), source, target, texts):
            return {"translatedText": fields["q"]}
        if text_field(fields, "format", "text") not in ("text", "html"):
            raise Refused(400, "that format is not known", "give text or html")
        if not (count.isdecimal() and len(count) < 10):
            raise Refused(400, "alternatives is not a count", "give a number such as 3")
        work = functools.partial(_of_html if fields.get("format") == "html" else _of_text, alternatives=int(count) > 0)
        choices = await choices_for(texts, source, fitting(fields))
        answers = await by_direction(texts, choices, work)
        columns = {"translatedText": [own["translatedText"] for own in answers]}
        if any(own.get("refused") for own in answers):
            columns["refused"] = [own["refused"] for own in answers]
        if int(count):
            distinct = (dict.fromkeys([own["translatedText"], *own["alternatives"]]) for own in answers)
            columns["alternatives"] = [list(own)[1 : 1 + int(count)] for own in distinct]
        if not source:
            columns["detectedLanguage"] = [_detection(own.direction.languages[0], own.confidence) for own in choices]
        return columns if isinstance(fields["q"], list) else {name: values[0] for name, values in columns.items()}

    async def detect(_: Request, fields: Fields) -> Json:
        """Of any language, as a forum also asks it of the posts that it has no model for."""
        texts, sides = texts_field(fields, "q"), zip(*named_pairs(), strict=True)
        expected = list(dict.fromkeys(code for side in sides for code in side)) or ["en"]
        found = await asyncio.to_thread(detected_in_all, texts, expected)
        return [_detection(found.language, found.confidence)]

    async def languages(*_: object) -> Json:
        pairs = named_pairs()
        targets = {code: sorted({pair[1] for pair in pairs if pair[0] == code}) for own in pairs for code in own}
        return [{"code": code, "name": english_name(code), "targets": own} for code, own in targets.items()]

    async def frontend_settings(*_: object) -> Json:
        source, target = ({"code": code, "name": english_name(code)} for code in next(iter(named_pairs()), ["", ""]))
        return {
            "charLimit": _NO_LIMIT,
            "frontendTimeout": _PAUSE_MS,
            "apiKeys": bool(endpoints.api_key),
            "keyRequired": bool(endpoints.api_key),
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": translatable_endings(),
            "language": {"source": source, "target": target},
        }

    async def translate_file(request: Request, fields: Fields) -> Json:
        if not isinstance(fields.get("file"), tuple):
            raise Refused(400, "file is missing", "send one, as multipart/form-data")
        name, content = fields["file"]
        token, result = await uploads.translate(name, content, _source(fields), fitting(fields))
        return {
            "translatedFileUrl": public_url(request, f"/download_file/{token}"),
            "name": result.name,
            "counts": result.report.counts,
            "refused": [{"line": refusal.line, "error": refusal.error} for refusal in result.report.refused],
            "flagged": [{"line": own.line, "warnings": own.note} for own in result.report.strings if is_flagged(own)],
        }

    async def download_file(request: Request, _: Fields) -> Response:
        name, content = uploads.kept(request.path_params["token"])
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{urllib.parse.quote(name, safe='')}",
            "X-Content-Type-Options": "nosniff",  # a translated page must not run as a page of this server
        }
        return Response(content, headers=headers, media_type="application/octet-stream")

    return [
        endpoints.route("/translate", "GET POST", translate),
        endpoints.route("/detect", "GET POST", detect),
        endpoints.route("/languages", "GET POST", languages, is_open=True),
        endpoints.route("/frontend/settings", "GET", frontend_settings, is_open=True),
        endpoints.route("/translate_file", "POST", translate_file),
        endpoints.route("/download_file/{token}", "GET", download_file, is_open=True),  # the token cannot be guessed
    ]
