"""Filling an XLIFF file's empty targets."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats.control_characters import has_control
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.dialects.icu import has_choices
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.dialects.pipes import PIPES
from nmt_tf.formats.direction import check_model
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import CodeKind, Fragment, Part, TaggedText, text_of
from nmt_tf.formats.languages import standard_tag
from nmt_tf.formats.markup import XML, Element, local_name
from nmt_tf.formats.segments import content_of, encloses, has_text, sub_flows
from nmt_tf.formats.xliff.editor import XliffEditor, escaped, lacking_namespaces, new_element
from nmt_tf.formats.xliff.sizes import Limit, limit_of
from nmt_tf.formats.xliff.status import REVIEW_SUBSTATE
from nmt_tf.formats.xliff.targets import open_segments
from nmt_tf.formats.xliff.units import UNITS, Segment, inherited, languages, segment_of, sentence_marks

_FOR_REVIEW = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}


@dataclasses.dataclass
class _Flow:
    """A text that is translated by itself: a segment, or a <sub> in one of its codes."""

    source: TaggedText
    translation: Fragment | None = None
    note: str = ""
    limit: Limit | None = None


class FillableXliff:
    def __init__(self, path: Path, model_languages: Languages) -> None:
        self._path, self._editor, self._target_lang = path, XliffEditor(path), model_languages[1]
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._asked: list[_Flow] = []  # for each of the texts
        self._flows: dict[Element, _Flow] = {}  # by the element that holds the source text
        self._segments: list[tuple[Segment, list[_Flow]]] = []
        for unit in self._editor.tree.iter(*(f"{{*}}{name}" for name in UNITS)):
            check_model(str(path), found := languages(unit), model_languages)
            if local_name(unit) == "unit" and not (found[1] or self._target_lang):
                raise UserError(f"{path}: has no trgLang, and the model names no language", "add it to <xliff>")
            segments = list(open_segments(path, unit))
            self._segments += ((each, list(self._add(each.source, each.source_content))) for each in segments)
            self._share_limit(unit, segments)
        self._picker = Picker(["".join(source.itertext()) for source in self._editor.tree.iter("{*}source")], [PIPES])

    def _add(self, holder: Element, content: Fragment) -> Iterator[_Flow]:
        self._flows[holder] = flow = _Flow(TaggedText(content))
        if text_of(content).strip():
            text = flow.source.text
            if inherited(holder, f"{XML}space") != "preserve":  # a line break is then only the file's layout
                text = re.sub(r"[ \t\n]+", " ", text)
            self.texts.append(text)
            self.lines.append(holder.getparent().sourceline)
            self._asked.append(flow)
        else:
            flow.translation = content
        yield flow
        for inner in (inner for item in content for inner in sub_flows(item)):
            yield from self._add(inner, content_of(self._path, inner))

    def _share_limit(self, unit: Element, segments: list[Segment]) -> None:
        """Each segment gets a share of the unit's limit, by the length of its source."""
        sources = (each for each in unit.iter("{*}source") if local_name(each.getparent()) != "alt-trans")
        whole = "".join(text_of(content_of(self._path, source)) for source in sources) if segments else ""
        if whole and (limit := limit_of(unit, whole.strip())):
            for segment in segments:
                share = len(text_of(segment.source_content)) / len(whole)
                self._flows[segment.source].limit = limit._replace(most=int(limit.most * share))

    def excess(self, number: int, translation: str) -> str:
        """For the reviewer, how a translation of `texts[number]` is too long; or "" if it fits."""
        flow = self._asked[number]
        if not flow.limit or has_choices(translation):
            return ""
        size = flow.limit.size_of(text_of(flow.source.parse(translation) or [translation]))
        return f"too long: {size} {flow.limit.unit}, where {flow.limit.most} fit" if size > flow.limit.most else ""

    def syntax(self, number: int) -> Syntax:
        return self._picker.syntax_of(self.texts[number])

    def fill(self, number: int, translation: str, note: str = "") -> str:
        flow = self._asked[number]
        if has_control(self.texts[number]):
            return "the source holds a control character, which XML does not allow; remove it"
        # Each form of a plural has its own copy of a code.
        has_more_forms = has_choices(translation) or translation.count("|") > self.texts[number].count("|")
        parts = flow.source.parse(translation, may_repeat=has_more_forms)
        if parts is None:
            return "the translation does not have the source's inline codes; translate it by hand"
        flow.translation = parts
        flow.note = "; ".join(filter(None, (note, self.excess(number, translation))))
        return ""

    def to_bytes(self) -> bytes:
        """A segment stays empty unless all of its flows were translated."""
        self._editor.forget_edits()
        whole = [each for each in self._segments if all(flow.translation is not None for flow in each[1])]
        notes: dict[Element, list[str]] = collections.defaultdict(list)
        for parent, group in itertools.groupby(whole, key=lambda each: each[0].parent):
            own = list(group)
            self._write_target(parent, [segment for segment, _ in own])
            self._state_language(parent)
            unit = parent.getparent() if local_name(parent) == "segment" else parent
            notes[unit] += [flow.note for _, flows in own for flow in flows if flow.note]
        for unit in filter(notes.get, notes):
            _add_notes(self._editor, unit, notes[unit])
        return self._editor.to_bytes()

    def _translated(self, holder: Element) -> str:
        return "".join(map(self._markup, self._flows[holder].translation or ()))

    def _markup(self, part: Part, is_kept: bool = False) -> str:
        editor = self._editor
        if isinstance(part, str):
            return escaped(part)
        if part.parts:
            return "".join(self._markup(inner, is_kept=True) for inner in part.parts)
        if encloses(part):
            return (editor.start_tag if part.kind == CodeKind.OPENS else editor.end_tag)(part.data)
        return editor.copy(part.data, {} if is_kept else {flow: self._translated(flow) for flow in sub_flows(part)})

    def _write_target(self, parent: Element, filled: list[Segment]) -> None:
        editor, first = self._editor, filled[0]
        segmented, target = parent.find("{*}seg-source"), parent.find("{*}target")
        source = parent.find("{*}source") if segmented is None else segmented
        attributes = lacking_namespaces(source, parent if target is None else target)
        if local_name(parent) == "segment":
            editor.set_attributes(parent, {"state": "translated", "subState": REVIEW_SUBSTATE})
        else:
            attributes |= _FOR_REVIEW
        if local_name(first.source) == "mrk" and first.target is not None:
            for segment in filled:
                editor.set_attributes(segment.target, lacking_namespaces(segment.source, segment.target, source))
                editor.set_content(segment.target, _remarks(segment.target) + self._translated(segment.source))
            editor.set_attributes(target, attributes)
            return
        if local_name(first.source) == "mrk":
            content = editor.copy_content(segmented, self._sentences(segmented, filled))
        else:
            content = self._translated(first.source)
        if target is None:
            space = {"xml:space": source.get(f"{XML}space")} if source.get(f"{XML}space") else {}
            editor.add_after(source, new_element(parent, "target", space | attributes, content))
        else:
            editor.set_attributes(target, attributes)
            editor.set_content(target, _remarks(target) + content)

    def _sentences(self, segmented: Element, filled: list[Segment]) -> dict[Element, str]:
        """What goes into each sentence's mark of a new target. One that has nothing to translate is copied."""
        marks = sentence_marks(segmented).values()
        waiting = (
            mark for mark in marks if has_text(segment_of(self._path, filled[0].parent, mark, None).source_content)
        )
        return dict.fromkeys(waiting, "") | {segment.source: self._translated(segment.source) for segment in filled}

    def _state_language(self, parent: Element) -> None:
        if local_name(parent) == "segment":
            holder, attribute = self._editor.tree.getroot(), "trgLang"
        else:
            holder, attribute = next(parent.iterancestors("{*}file"), None), "target-language"
        if self._target_lang and holder is not None and not holder.get(attribute):
            self._editor.set_attributes(holder, {attribute: standard_tag(self._target_lang, "-")})


def _remarks(target: Element) -> str:
    """The comments that an empty target holds."""
    remarks = target.iterchildren(etree.Comment, etree.ProcessingInstruction)
    return "".join(etree.tostring(remark, encoding="unicode", with_tail=False) for remark in remarks)


def _add_notes(editor: XliffEditor, unit: Element, texts: list[str]) -> None:
    """Each version has its own place for notes: after the target, or before a unit's other content."""
    is_old = local_name(unit) == "trans-unit"
    author = {"from" if is_old else "category": "nmt_tf"}
    markup = "".join(new_element(unit, "note", author, escaped(text)) for text in texts)
    if is_old:
        editor.add_after(list(unit.iterchildren("{*}source", "{*}seg-source", "{*}target"))[-1], markup)
    elif earlier := unit.findall("{*}notes/{*}note"):
        editor.add_after(earlier[-1], markup)
    else:
        first = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        editor.add_before(first, new_element(unit, "notes", {}, markup))
