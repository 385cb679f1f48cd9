"""LibreTranslate's API, which Weblate and many other tools call."""

import urllib.parse
from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from nmt_tf.formats.languages import english_name, standard_tag
from nmt_tf.server.directions import Direction, ServedTranslator, direction_for, directions, is_weblates_probe
from nmt_tf.server.endpoints import Endpoints, Fields, Json, text_field, texts_field
from nmt_tf.server.markup import MarkupTexts
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused
from nmt_tf.server.uploads import Uploads


async def _of_text(translator: ServedTranslator, texts: list[str], with_alternatives: bool) -> dict[str, list[Any]]:
    answer = {"translatedText": [row["translation"] for row in await translator.answer(texts)]}
    if with_alternatives:
        answer["alternatives"] = [row["translations"] for row in await translator.answer(texts, "alternatives")]
    return answer


async def _of_html(translator: ServedTranslator, texts: list[str], with_alternatives: bool) -> dict[str, list[Any]]:
    markup = MarkupTexts(translator, texts)
    results = await markup.translations()
    answer: dict[str, list[Any]] = {"translatedText": [result.text for result in results]}
    if any(result.refused for result in results):
        answer["refused"] = [result.refused for result in results]
    if with_alternatives:
        answer["alternatives"] = await markup.alternatives()
    return answer


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel]) -> list[Route]:
    uploads = Uploads()

    def chosen(fields: Fields) -> Direction:
        """`model` is a field of our own, for a server that has several models for one pair of languages."""
        name, source = text_field(fields, "model", ""), text_field(fields, "source", "auto")
        named = [model for model in models.values() if name in ("", model.name)]
        return direction_for(
            named, "" if source == "auto" else source, text_field(fields, "target", "" if name else None)
        )

    async def translate(_: Request, fields: Fields) -> Json:
        texts = texts_field(fields, "q")
        source, target = text_field(fields, "source", ""), text_field(fields, "target", "")
        if endpoints.answers_weblate and is_weblates_probe(models.values(), source, target, texts):
            return {"translatedText": fields["q"]}
        direction, count = chosen(fields), str(fields.get("alternatives") or 0)
        if text_field(fields, "format", "text") not in ("text", "html"):
            raise Refused(400, "that format is not known", "give text or html")
        if not (count.isdecimal() and len(count) < 10):
            raise Refused(400, "alternatives is not a count", "give a number such as 3")
        respond = _of_html if fields.get("format") == "html" else _of_text
        answer = await respond(direction.translator(), texts, bool(int(count)))
        if int(count):
            rows = zip(answer["translatedText"], answer["alternatives"], strict=True)
            answer["alternatives"] = [[*dict.fromkeys([best, *others])][1 : 1 + int(count)] for best, others in rows]
        if text_field(fields, "source", "auto") == "auto":  # nothing is detected, so there is no confidence
            answer["detectedLanguage"] = [{"language": direction.languages[0], "confidence": 0}] * len(texts)
        return answer if isinstance(fields["q"], list) else {name: values[0] for name, values in answer.items()}

    async def languages(*_: object) -> Json:
        pairs = [[standard_tag(code, "-") for code in each.languages] for each in directions(models.values())]
        targets = {
            code: sorted({pair[1] for pair in pairs if pair[0] == code}) for own in pairs if all(own) for code in own
        }
        return [{"code": code, "name": english_name(code), "targets": own} for code, own in targets.items()]

    async def translate_file(request: Request, fields: Fields) -> Json:
        if not isinstance(fields.get("file"), tuple):
            raise Refused(400, "file is missing", "send one, as multipart/form-data")
        token, report = await uploads.translate(chosen(fields).translator(), *fields["file"])
        refused = [{"line": refusal.line, "error": refusal.error} for refusal in report.refused]
        return {"translatedFileUrl": str(request.url_for("download_file", token=token)), "refused": refused}

    async def download_file(request: Request, _: Fields) -> Response:
        name, content = uploads.result(request.path_params["token"])
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{urllib.parse.quote(name, safe='')}",
            "X-Content-Type-Options": "nosniff",  # a translated page must not run as a page of this server
        }
        return Response(content, headers=headers, media_type="application/octet-stream")

    return [
        endpoints.route("/translate", "GET POST", translate),
        endpoints.route("/languages", "GET POST", languages, is_open=True),
        endpoints.route("/translate_file", "POST", translate_file),
        endpoints.route("/download_file/{token}", "GET", download_file, is_open=True),  # the token cannot be guessed
    ]
