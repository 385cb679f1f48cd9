"""DeepL's API for text, version 2."""

import re
from collections.abc import Mapping

from starlette.requests import Request
from starlette.routing import Route

from nmt_tf.formats.languages import english_name, primary_code, standard_tag
from nmt_tf.server.directions import direction_for, directions, is_weblates_probe
from nmt_tf.server.endpoints import Endpoints, Fields, Json, text_field, texts_field
from nmt_tf.server.markup import Markup, MarkupTexts
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused

_KEPT = ' translate="no" data-ignored'  # how the HTML reader, or an export, is told to keep an element


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel]) -> list[Route]:
    async def deepl_translate(_: Request, fields: Fields) -> Json:
        texts, source = texts_field(fields, "text"), text_field(fields, "source_lang", "")
        if fields.get("glossary_id") or fields.get("glossary_ids"):
            raise Refused(400, "this server stores no glossaries", "build one in with nmt_tf.export --glossary")
        target = text_field(fields, "target_lang")
        if endpoints.answers_weblate and is_weblates_probe(models.values(), source, target, texts):
            return {"translations": [{"detected_source_language": "EN", "text": texts[0], "billed_characters": 0}]}
        direction = direction_for(models.values(), source, target)
        ignored = texts_field(fields, "ignore_tags") if fields.get("ignore_tags") else []
        names = {name.strip() for names in ignored for name in names.split(",")}

        def kept(tag: re.Match[str]) -> str:
            return tag[0] + _KEPT if tag[1] in names else tag[0]

        marked = [re.sub(r"<([\w:.-]+)", kept, text) for text in texts] if names else texts
        if (handling := text_field(fields, "tag_handling", "")) not in ("", "html", "xml"):
            raise Refused(400, "that tag_handling is not known", "give html or xml")
        if handling:
            results = await MarkupTexts(direction.translator(), marked, is_xml=handling == "xml").translations()
        else:
            results = [Markup(row["translation"], []) for row in await direction.translator().answer(marked)]
        language = primary_code(direction.languages[0] or source).upper()
        return {
            "translations": [
                {
                    "detected_source_language": language,
                    "text": result.text.replace(_KEPT, ""),
                    "billed_characters": len(text),  # which DeepL's own client insists on
                    **({"refused": result.refused} if result.refused else {}),
                }
                for text, result in zip(texts, results, strict=True)
            ]
        }

    async def deepl_languages(_: Request, fields: Fields) -> Json:
        side = text_field(fields, "type", "source") == "target"
        codes = (each.languages[side] for each in directions(models.values()) if each.languages[side])
        tags = dict.fromkeys(standard_tag(code, "-") if side else primary_code(code) for code in codes)
        return [{"language": tag.upper(), "name": english_name(tag), "supports_formality": False} for tag in tags]

    async def deepl_glossary_languages(*_: object) -> Json:
        """Clients ask this before they offer to upload a glossary."""
        return {"supported_languages": []}

    return [
        endpoints.route("/v2/translate", "GET POST", deepl_translate, error="message"),
        endpoints.route("/v2/languages", "GET POST", deepl_languages, error="message"),
        endpoints.route("/v2/glossary-language-pairs", "GET", deepl_glossary_languages, error="message"),
    ]
