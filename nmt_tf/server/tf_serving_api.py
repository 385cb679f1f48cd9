"""TF Serving's REST API: predict, in row and in column form, and a model's status and metadata.

As in TF Serving, predict calls the bare signature, but for any corrections. Every other way in goes through a
`Translator`.
"""

import asyncio
import base64
import math
from collections.abc import Mapping
from typing import Any

from google.protobuf.json_format import MessageToDict
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt_tf.config.serving import MODEL_HEADER
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.server.directions import ServedTranslator
from nmt_tf.server.endpoints import Endpoints, Fields, Json, text_field
from nmt_tf.server.models import ServedModel
from nmt_tf.server.refusals import Refused
from nmt_tf.server.versions import Version
from nmt_tf.translation.model import Call

_WANTED = {str: "strings", int: "whole numbers of 64 bits", float: "numbers"}
_PLAIN = "serving_default", "greedy", "with_glossary", "with_exact_glossary", "with_match"
_CORRECTED = dict.fromkeys(_PLAIN, "") | {"alternatives": "alternatives"}  # each signature with its mode


def routes(endpoints: Endpoints, models: Mapping[str, ServedModel]) -> list[Route]:
    def named(request: Request) -> tuple[ServedModel, Version]:
        if not (model := models.get(request.path_params["name"])):
            raise Refused(404, "no model has that name", f"this server has {', '.join(models)}")
        version = model.version
        if request.path_params.get("number", str(version.number)) != str(version.number):
            raise Refused(404, f"only version {version.number} of {model.name} is served", "ask for no version")
        return model, version

    async def predict(request: Request, fields: Fields) -> Response:
        model, version = named(request)
        signature, known = text_field(fields, "signature_name", "serving_default"), version.model.signatures
        if signature not in known:
            raise Refused(400, "the export has no signature of that name", f"it has {', '.join(sorted(known))}")
        call = Call(version.model, signature, _columns(fields, known[signature].input_types))
        if model.corrections and version.model.task == TRANSLATION and signature in _CORRECTED:
            texts = [
                text.decode(errors="replace") if isinstance(text, bytes) else text for text in call.columns["text"]
            ]
            call = call._replace(columns={**call.columns, "text": texts})
            call = await asyncio.to_thread(ServedTranslator(model, ("", "")).recalling, call, _CORRECTED[signature])
        rows, outputs = call.finish(await model.rows(version, call)), known[signature].outputs
        if "instances" in fields:
            answer: Json = {"predictions": [{name: row[name] for name in outputs} for row in rows]}
        else:
            answer = {"outputs": {name: [row[name] for row in rows] for name in outputs}}
        return JSONResponse(answer, headers={MODEL_HEADER: version.checksum})

    async def status(request: Request, _: Fields) -> Json:
        state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return {"model_version_status": [{"version": str(named(request)[1].number), **state}]}

    async def metadata(request: Request, _: Fields) -> Json:
        model, version = named(request)
        definitions = {
            name: MessageToDict(each, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
            for name, each in version.model.definitions.items()
        }
        return {
            "model_spec": {"name": model.name, "signature_name": "", "version": str(version.number)},
            "metadata": {"signature_def": {"signature_def": definitions}},
        }

    return [
        endpoints.route(f"/v1/models/{{name}}{version}{verb}", method, handler)
        for verb, method, handler in (
            (":predict", "POST", predict),
            ("/metadata", "GET", metadata),
            ("", "GET", status),
        )
        for version in ("", "/versions/{number}")
    ]


def _columns(fields: Fields, types: Mapping[str, type]) -> dict[str, list[Any]]:
    if ("instances" in fields) == ("inputs" in fields):
        raise Refused(400, "the body needs either instances or inputs", 'write it as {"instances": ["A text."]}')
    wrong_names = Refused(400, "the inputs are not the signature's", f"give {', '.join(types)} for each text")

    def by_name(value: Any) -> dict[str, Any]:
        """The name of a lone input may be left out."""
        named = value if isinstance(value, dict) and "b64" not in value else {"text": value}
        if named.keys() != types.keys():
            raise wrong_names
        return named

    if "inputs" in fields:
        columns = by_name(fields["inputs"])
    elif isinstance(fields["instances"], list):
        rows = list(map(by_name, fields["instances"]))
        columns = {name: [row[name] for row in rows] for name in types}
    else:
        raise Refused(400, "instances is not a list", "put it in [ ]")
    if not all(isinstance(column, list) for column in columns.values()) or len(set(map(len, columns.values()))) > 1:
        raise Refused(400, "the inputs are not lists of one length", "give each input a value for each text")
    return {name: [_checked(name, value, kind) for value in columns[name]] for name, kind in types.items()}


def _checked(name: str, value: Any, kind: type) -> Any:
    """A wrong value would fail the whole batch, with other clients' texts in it."""
    try:
        if kind is str and isinstance(value, dict):
            return base64.b64decode(value["b64"], validate=True)
        if kind is float and type(value) in (int, float):
            return float(value) if math.isnan(value) else max(-1e38, min(1e38, float(value)))
        if (kind is str and type(value) is str) or (kind is int and type(value) is int and -(2**63) <= value < 2**63):
            return value
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise Refused(400, f"a value of {name} is of the wrong type", f"give {_WANTED[kind]}")
