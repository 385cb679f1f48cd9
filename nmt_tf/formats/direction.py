"""Which way to read a file that has one source language and one target language."""

from nmt_tf.errors import UserError
from nmt_tf.formats.languages import is_same, is_written_alike, matching


class OtherLanguages(UserError):
    """A file or folder lacks the languages that were asked for."""


def fits(found: tuple[str, str], wanted: tuple[str, str]) -> bool:
    """A language that is not stated fits any."""
    return all(not (one and other) or matching(one, [other]) for one, other in zip(wanted, found, strict=True))


def is_reversed(where: str, found: tuple[str, str], wanted: tuple[str, str]) -> bool:
    def agreements(languages: tuple[str, str]) -> int:
        return sum(map(is_same, found, languages)) if fits(found, languages) else 0

    if agreements(wanted[::-1]) > agreements(wanted):
        return True
    if not fits(found, wanted):
        raise OtherLanguages(
            f"{where}: translates {describe(found)}, not {describe(wanted)}",
            "correct --source_lang and --target_lang, or the file",
        )
    return False


def check_model(where: str, found: tuple[str, str], model: tuple[str, str]) -> None:
    """Any region will do, as a person reviews what the model fills in. Another script will not."""
    is_other_source = found[0] and model[0] and not is_same(found[0], model[0])
    if is_other_source or (found[1] and model[1] and not is_written_alike(found[1], model[1])):
        raise UserError(
            f"{where}: translates {describe(found)}, and the model {describe(model)}",
            "use another model, or drop any --target_lang that differs",
        )


def describe(languages: tuple[str, str]) -> str:
    return " ".join(f"{word} {code}" for word, code in zip(("from", "into"), languages, strict=True) if code)


def require_both(languages: tuple[str, str], format: str) -> tuple[str, str]:
    if not all(languages):
        raise UserError(f"{format} must state both languages", "give --source_lang and --target_lang")
    return languages
