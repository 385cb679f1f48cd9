"""The pairs in two TMX or XLIFF segments."""

from collections.abc import Iterator
from pathlib import Path

from nmt_tf.formats.control_characters import has_control, with_controls
from nmt_tf.formats.entries import Entry, ReadOptions, Reason
from nmt_tf.formats.inline_codes import CodeKind, Fragment, Numbering, Part, text_of
from nmt_tf.formats.markup import local_name
from nmt_tf.formats.segments import content_of, encloses, sub_flows


def entries_of(
    path: Path, line: int, source: Fragment, target: Fragment, reason: Reason, options: ReadOptions
) -> Iterator[Entry]:
    """The pair, in which a code has the same number on both sides, and then a pair for each <sub> of its codes."""
    numbering = Numbering(source, target)

    def as_text(content: Fragment) -> str:
        if all(isinstance(part, str) for part in content):
            return text_of(content)
        if options.drop_codes:
            return options.drop_codes(content)
        return "".join(numbering.written([part for part in content if not _is_annotation(part)]))

    texts = as_text(source), as_text(target)
    if any(map(has_control, texts)):
        yield Entry(line, with_controls(texts[0]), with_controls(texts[1]), reason or Reason.CONTROL_CHARACTER)
    else:
        yield Entry(line, *texts, reason)
    if len(source) > 1 and not options.of_terms and any(map(sub_flows, source)):
        translations = dict(zip(numbering.written(target), map(sub_flows, target), strict=True))
        for tag, code in zip(numbering.written(source), source, strict=True):
            counterparts = iter(translations.get(tag, ()))
            for flow in sub_flows(code):
                sides = content_of(path, flow), content_of(path, next(counterparts, None))
                yield from entries_of(path, line, *sides, reason, options)


def _is_annotation(part: Part) -> bool:
    """A tracked change or a comment belongs to the work on one side, and is no part of the translation."""
    if isinstance(part, str):
        return False
    return part.kind == CodeKind.DELETED_TEXT or (encloses(part) and local_name(part.data) == "mrk")
