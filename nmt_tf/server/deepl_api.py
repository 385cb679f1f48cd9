"""DeepL's API for text, version 2."""

import re
from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.routing import Route

from nmt_tf.formats.languages import english_name, primary_code, standard_tag
from nmt_tf.server.endpoints import Endpoints, Fields, text_field, texts_field
from nmt_tf.server.models import ServedModel, is_weblates_probe, model_for, translators
from nmt_tf.server.refusals import Refused

_KEPT = ' translate="no" data-ignored'  # how an export is told to keep an element


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel]) -> list[Route]:
    async def deepl_translate(_: Request, fields: Fields) -> Any:
        texts, source = texts_field(fields, "text"), text_field(fields, "source_lang", "")
        if fields.get("glossary_id") or fields.get("glossary_ids"):
            raise Refused(400, "this server stores no glossaries", "build one in with nmt_tf.export --glossary")
        if is_weblates_probe(models.values(), source, target := text_field(fields, "target_lang"), texts):
            return {"translations": [{"detected_source_language": "EN", "text": texts[0], "billed_characters": 0}]}
        model = model_for(models.values(), source, target)
        ignored = texts_field(fields, "ignore_tags") if fields.get("ignore_tags") else []
        names = {name.strip() for names in ignored for name in names.split(",")}

        def kept(tag: re.Match[str]) -> str:
            return tag[0] + _KEPT * (tag[1] in names)

        rows = await model.translate([re.sub(r"<([\w:.-]+)", kept, text) for text in texts] if names else texts)
        language = primary_code(model.languages[0] or source).upper()
        return {
            "translations": [
                {
                    "detected_source_language": language,
                    "text": row["translation"].replace(_KEPT, ""),
                    "billed_characters": len(text),  # which DeepL's own client insists on
                }
                for text, row in zip(texts, rows, strict=True)
            ]
        }

    async def deepl_languages(_: Request, fields: Fields) -> Any:
        side = text_field(fields, "type", "source") == "target"
        codes = (model.languages[side] for model in translators(models.values()) if model.languages[side])
        tags = dict.fromkeys(standard_tag(code, "-") if side else primary_code(code) for code in codes)
        return [{"language": tag.upper(), "name": english_name(tag), "supports_formality": False} for tag in tags]

    async def deepl_glossary_languages(*_: Any) -> Any:
        """Clients ask this before they offer to upload a glossary."""
        return {"supported_languages": []}

    return [
        endpoints.route("/v2/translate", "GET POST", deepl_translate, error="message"),
        endpoints.route("/v2/languages", "GET POST", deepl_languages, error="message"),
        endpoints.route("/v2/glossary-language-pairs", "GET", deepl_glossary_languages, error="message"),
    ]
