"""Control characters in XML. XML forbids them, yet translation tools write them, and a parser then refuses the file.

Before parsing, each is replaced by a mark in plain ASCII, so that only its own unit is lost.
"""

import codecs
import io
import re

from nmt_tf.formats.decoding import wide_codec

_MARK = "nmt-tf-control-"
_MARKED = re.compile(f"{_MARK}([0-9a-f]{{4}})")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x0{0,8}([0-9a-fA-F]{1,4})|0{0,8}([0-9]{1,5}));")
_IN_UTF_8 = {"\xef\xbf\xbe": 0xFFFE, "\xef\xbf\xbf": 0xFFFF}
_UNFINISHED = re.compile(r"(?:&[#\w]{0,14}|\xef\xbf?)\Z")
_CHUNK = 1 << 16


def as_xml_text(text: str) -> str:
    """Without the control characters that XML cannot hold."""
    return _CONTROL.sub("", text)


def has_control(text: str) -> bool:
    """For text that was parsed from a `MarkingStream`."""
    return _MARK in text


def with_controls(text: str) -> str:
    """Text that was parsed from a `MarkingStream`, as the file had it. Half a surrogate pair becomes U+FFFD."""
    return with_whole_characters(_MARKED.sub(lambda mark: chr(int(mark[1], 16)), text))


def with_whole_characters(text: str) -> str:
    """Escapes may spell an emoji in two halves. Those are joined, and a lone half becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class MarkingStream:
    """An XML file's bytes, in its own encoding, with a mark for each control character."""

    def __init__(self, stream: io.BufferedReader) -> None:
        start = stream.peek(100)[:100]
        self._stream, self._held = stream, ""
        self._codec = wide_codec(start) or "latin-1"  # which passes any byte through
        self._decoder = codecs.getincrementaldecoder(self._codec)()
        self._has_shifts = b"iso-2022" in start.lower()  # such encodings are built on control characters

    def read(self, size: int = -1) -> bytes:
        """Any number of bytes, which lxml accepts; none only at the end."""
        text = ""
        while not text:
            chunk = self._stream.read(_CHUNK)
            text, self._held = self._held + self._decoder.decode(chunk, final=not chunk), ""
            if not chunk:
                break
            if cut := _UNFINISHED.search(text, max(0, len(text) - 16)):
                text, self._held = text[: cut.start()], cut[0]
        return self._marked(text).encode(self._codec)

    def _marked(self, text: str) -> str:
        if not self._has_shifts:
            text = _CONTROL.sub(lambda found: _mark(ord(found[0])), text)
        for written, code in _IN_UTF_8.items():
            text = text.replace(written, _mark(code))
        return _REFERENCE.sub(_reference_or_mark, text)


def _reference_or_mark(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return _mark(code) if _CONTROL.match(chr(code)) or 0xD800 <= code <= 0xDFFF else reference[0]


def _mark(code: int) -> str:
    return f"{_MARK}{code:04x}"
