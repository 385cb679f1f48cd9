"""One JSON object on each line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.formats.table import header_columns
from nmt_tf.corpus.lines import MAX_CORPUS_LINE_BYTES, stream_lines
from nmt_tf.corpus.reading import Entry
from nmt_tf.errors import UserError


def read_json_lines(path: Path, config: DataConfig) -> Iterator[Entry]:
    """The keys of the first object are the header."""
    keys: list[str] = []
    for number, line in enumerate(stream_lines(path, MAX_CORPUS_LINE_BYTES), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        fields = _fields(line, where)
        if not keys:
            header = list(fields)
            keys = [header[column] for column in header_columns(path, (number, header), config)]
        yield Entry(number, _text(fields, keys[0], where), _text(fields, keys[1], where))


def _fields(line: str, where: str) -> dict[str, Any]:
    """An inner object counts as part of the outer one, as in {"translation": {"en": ..., "fr": ...}}."""
    try:
        record = json.loads(line, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where}: not JSON ({getattr(error, 'msg', error)}); write one whole object a line") from None
    if not isinstance(record, dict):
        raise UserError(f"{where}: not a JSON object; write one whole object a line")
    inner = [
        (name, key, value) for name, part in record.items() if isinstance(part, dict) for key, value in part.items()
    ]
    fields: dict[str, Any] = {}
    for name, key, value in inner:
        fields[f"{name}.{key}" if key in fields else key] = value
    return {key: value for key, value in record.items() if not isinstance(value, dict)} | fields


def _text(fields: dict[str, Any], key: str, where: str) -> str:
    text = "" if fields.get(key) is None else fields[key]
    if not isinstance(text, str):
        raise UserError(f"{where}: {key!r} is not text; give it one string")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UserError(f"{where}: {key!r} holds half of a surrogate pair; mend or remove that escape") from None
    return text
