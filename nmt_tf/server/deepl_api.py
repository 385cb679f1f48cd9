"""DeepL's API for text: version 2, and the list of languages of version 3."""

import re
from collections.abc import Mapping, Sequence

from starlette.requests import Request
from starlette.routing import Route

from nmt_tf.formats.languages import english_name, primary_code, standard_tag
from nmt_tf.server.detection import by_direction, choices_for
from nmt_tf.server.directions import ServedTranslator, directions, fitting_directions, is_weblates_probe
from nmt_tf.server.endpoints import Endpoints, Fields, Json, text_field, texts_field
from nmt_tf.server.markup import Markup, MarkupTexts
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused

_KEPT = ' translate="no" data-ignored'  # how the HTML reader, or an export, is told to keep an element
_NO_LIMIT = 10**12  # characters; clients need a number


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel]) -> list[Route]:
    usage = {"character_count": 0, "character_limit": _NO_LIMIT}

    async def deepl_translate(_: Request, fields: Fields) -> Json:
        texts, source = texts_field(fields, "text"), text_field(fields, "source_lang", "")
        if fields.get("glossary_id") or fields.get("glossary_ids"):
            raise Refused(400, "this server stores no glossaries", "build one in with nmt_tf.export --glossary")
        target = text_field(fields, "target_lang")
        if endpoints.answers_weblate and is_weblates_probe(models.values(), source, target, texts):
            return {"translations": [{"detected_source_language": "EN", "text": texts[0], "billed_characters": 0}]}
        if (handling := text_field(fields, "tag_handling", "")) not in ("", "html", "xml"):
            raise Refused(400, "that tag_handling is not known", "give html or xml")
        ignored = texts_field(fields, "ignore_tags") if fields.get("ignore_tags") else []
        names = {name.strip() for names in ignored for name in names.split(",")}

        def kept(tag: re.Match[str]) -> str:
            return tag[0] + _KEPT if tag[1] in names else tag[0]

        async def translated(translator: ServedTranslator, own: Sequence[str]) -> list[Markup]:
            marked = [re.sub(r"<([\w:.-]+)", kept, text) for text in own] if names else own
            if handling:
                return await MarkupTexts(translator, marked, is_xml=handling == "xml").translations()
            return [Markup(row["translation"], []) for row in await translator.answer(marked)]

        choices = await choices_for(texts, source, fitting_directions(models.values(), source, target))
        results = await by_direction(texts, choices, translated)
        usage["character_count"] += sum(map(len, texts))
        return {
            "translations": [
                {
                    "detected_source_language": primary_code(choice.direction.languages[0] or source).upper(),
                    "text": result.text.replace(_KEPT, ""),
                    "billed_characters": len(text),  # which DeepL's own client insists on
                    **({"refused": result.refused} if result.refused else {}),
                }
                for text, choice, result in zip(texts, choices, results, strict=True)
            ]
        }

    def tags(is_target: bool) -> list[str]:
        """DeepL tells only its target languages apart by their regions."""
        codes = filter(None, (each.languages[is_target] for each in directions(models.values())))
        return list(dict.fromkeys(standard_tag(code, "-") if is_target else primary_code(code) for code in codes))

    async def deepl_languages(_: Request, fields: Fields) -> Json:
        own = tags(is_target=text_field(fields, "type", "source") == "target")
        return [{"language": tag.upper(), "name": english_name(tag), "supports_formality": False} for tag in own]

    async def deepl_resource_languages(_: Request, fields: Fields) -> Json:
        """Clients also ask those of glossaries and of rephrasing, and do without if there are none."""
        if text_field(fields, "resource") != "translate_text":
            return []
        sources, targets = tags(is_target=False), tags(is_target=True)
        return [
            {
                "lang": tag,
                "name": english_name(tag),
                "status": "stable",
                "usable_as_source": tag in sources,
                "usable_as_target": tag in targets,
                "features": {
                    name: {"status": "stable"} for name in ["tag_handling", *["auto_detection"] * (tag in sources)]
                },
            }
            for tag in dict.fromkeys(sources + targets)
        ]

    async def deepl_glossary_languages(*_: object) -> Json:
        """Clients ask this before they offer to upload a glossary."""
        return {"supported_languages": []}

    async def deepl_usage(*_: object) -> Json:
        """Since the server started. Clients ask this to test a key."""
        return usage

    return [
        endpoints.route("/v2/translate", "GET POST", deepl_translate, error="message"),
        endpoints.route("/v2/languages", "GET POST", deepl_languages, error="message"),
        endpoints.route("/v3/languages", "GET", deepl_resource_languages, error="message"),
        endpoints.route("/v2/glossary-language-pairs", "GET", deepl_glossary_languages, error="message"),
        endpoints.route("/v2/usage", "GET POST", deepl_usage, error="message"),
    ]
