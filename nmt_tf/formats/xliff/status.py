"""What an XLIFF file says about a segment's translation: in XLIFF's own terms, or in those of a translation tool."""

from typing import NamedTuple

from nmt_tf.formats.markup import Element, local_name

REVIEW_SUBSTATE = "nmt:needs-review"
PHRASE = "{http://www.memsource.com/mxlf/2.0}"
_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ = "{MQXliff}"
_WORLDSERVER = "{http://www.idiominc.com/ws/asset}"
_YES = ("true", "1", "yes", "locked")


class Status(NamedTuple):
    is_locked: bool = False
    is_confirmed: bool = False  # by a person, so it is trained on and never changed
    is_draft: bool = False


def status_of(parent: Element, source: Element) -> Status:
    """`parent` holds the <source>. A tool's status outranks `state`, which the tool may not keep up to date."""
    is_locked, is_confirmed = _trados(parent, source) or _memoq(parent) or _worldserver(parent) or _phrase(parent)
    if is_confirmed is not None:
        return Status(is_locked, is_confirmed, not is_confirmed)
    if parent.get("approved") == "yes" or state(parent) in ("final", "signed-off", "reviewed"):
        return Status(is_locked, is_confirmed=True)
    is_ours = parent.get("subState") == REVIEW_SUBSTATE and parent.get("state") == "translated"
    return Status(is_locked, is_draft=is_ours or state(parent).startswith(("new", "initial", "needs-")))


def state(parent: Element) -> str:
    """Only if it is written: version 2's default, initial, is also that of files whose tool keeps no states."""
    target = parent.find("{*}target")
    return parent.get("state") or ("" if target is None else target.get("state", ""))


_ToolStatus = tuple[bool, bool | None]  # whether it is locked, and whether it is confirmed if the tool says


def _trados(unit: Element, source: Element) -> _ToolStatus | None:
    segments = unit.findall(f"{_TRADOS}seg-defs/{_TRADOS}seg")
    if local_name(source) == "mrk":  # the mark of a segment that was split writes its space as _x0020_
        segments = [each for each in segments if each.get("id") == source.get("mid", "").replace("_x0020_", " ")]
    if not segments:
        return None
    levels = [each.get("conf", "") for each in segments]
    is_confirmed = all(level.startswith(("Translated", "Approved")) for level in levels)
    is_stated = any(levels) or any(each.get("origin") in ("mt", "nmt", "source") for each in segments)
    return any(each.get("locked") in _YES for each in segments), is_confirmed if is_stated else None


def _memoq(unit: Element) -> _ToolStatus | None:
    lock, status = unit.get(f"{_MEMOQ}locked", "").lower(), unit.get(f"{_MEMOQ}status")
    if not (lock or status):
        return None
    return lock in _YES, ("Confirmed" in status or status == "Proofread") if status else None


def _worldserver(unit: Element) -> _ToolStatus | None:
    if (status := unit.find(f"{_WORLDSERVER}segment-metadata/{_WORLDSERVER}status")) is None:
        return None
    is_stated = status.get("translation_status") or status.get("translation_type", "").startswith("machine")
    return status.get("lock_status") in _YES, status.get("translation_status") == "finished" if is_stated else None


def _phrase(unit: Element) -> _ToolStatus:
    level = unit.get(f"{PHRASE}confirmed")  # the step of the workflow in which it was confirmed
    return unit.get(f"{PHRASE}locked") in _YES, level not in ("0", "false") if level else None
