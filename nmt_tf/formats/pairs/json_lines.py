"""One JSON object on each line."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, Reason, TextPairs
from nmt_tf.formats.lines import MAX_CORPUS_LINE_BYTES, stream_lines
from nmt_tf.formats.pairs.table import header_columns

_MOST_KEYS = 1000


def read_json_lines(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """The keys are the header. Lines may differ in them, so the first lines may lack a side that later ones have."""
    header: dict[str, None] = {}
    keys: list[str] = []
    lacking: list[int] = []  # the lines before the first that shows both sides
    fault = None
    for number, line in enumerate(stream_lines(path, MAX_CORPUS_LINE_BYTES), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        fields = _fields(line, where)
        if not keys and len(header) < _MOST_KEYS and not (fault and fields.keys() <= header.keys()):
            names = list(header := header | dict.fromkeys(fields))
            try:
                keys = [names[column] for column in header_columns(path, (number, names), options)]
            except UserError as error:
                fault = error
        if not keys:
            lacking.append(number)
            continue
        yield from (Entry(earlier, "", "", Reason.EMPTY_SIDE) for earlier in lacking)
        lacking.clear()
        yield Entry(number, _text(fields, keys[0], where), _text(fields, keys[1], where))
    if fault and not keys:
        raise fault


def _fields(line: str, where: str) -> dict[str, object]:
    """An inner object counts as part of the outer one, as in {"translation": {"en": ..., "fr": ...}}."""
    if line.strip() in ("[", "{", "[{"):
        raise UserError(f"{where}: begins JSON that runs over several lines", "write one whole object a line")
    try:
        record = json.loads(line, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{where}: not JSON ({getattr(error, 'msg', error)})", "write one whole object a line"
        ) from None
    if not isinstance(record, dict):
        raise UserError(f"{where}: not a JSON object", "write one whole object a line")
    inner = [
        (name, key, value) for name, part in record.items() if isinstance(part, dict) for key, value in part.items()
    ]
    fields: dict[str, object] = {}
    for name, key, value in inner:
        fields[f"{name}.{key}" if key in fields else key] = value
    return {key: value for key, value in record.items() if not isinstance(value, dict)} | fields


def _text(fields: dict[str, object], key: str, where: str) -> str:
    text = "" if fields.get(key) is None else fields[key]
    if not isinstance(text, str):
        raise UserError(f"{where}: {key!r} is not text", "give it one string")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UserError(f"{where}: {key!r} holds half of a surrogate pair", "mend or remove that escape") from None
    return text


def write_records(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(encode(record) + "\n" for record in records)


def write_json_lines(path: Path, pairs: TextPairs, languages: Languages) -> None:
    write_records(path, ({"source": source, "target": target} for source, target in pairs))


JSON_LINES = Format((".jsonl", ".ndjson", ".json"), read_json_lines, write_json_lines)
