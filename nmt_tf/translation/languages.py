"""Which of a model's languages a caller wants: by a flag, by a request, or by what a file says."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats import is_bilingual
from nmt_tf.formats.catalogues.paths import named_form
from nmt_tf.formats.direction import check_model
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.folders import stated_languages
from nmt_tf.formats.languages import is_language, is_same, is_written_alike, matching, split_prefix, with_prefix


@dataclasses.dataclass(frozen=True)
class LanguageChoice:
    sources: Sequence[str] = ()  # that the model has, as far as they are known
    targets: Sequence[str] = ()  # the first is its default
    chosen: Languages = ("", "")
    asked_target: str = ""  # as it was given: pt_BR, where the model's is pt

    @property
    def languages(self) -> Languages:
        """The source is not known if the model has several and none was chosen."""
        source = self.sources[0] if len(self.sources) == 1 else ""
        return self.chosen[0] or source, self.chosen[1] or "".join(self.targets[:1])

    @property
    def prefix(self) -> str:
        """The language that a text must name, or ""."""
        return self.chosen[1] if len(self.targets) > 1 else ""

    @property
    def is_open(self) -> bool:
        """Whether there is a choice of targets that nobody has made."""
        return len(self.targets) > 1 and not self.chosen[1]

    def choosing(self, source: str, target: str) -> "LanguageChoice":
        """An empty side stays as it is."""
        chosen = []
        for flag, wanted, offered in (("source_lang", source, self.sources), ("target_lang", target, self.targets)):
            found = _fitting(wanted, offered) if wanted and offered else [wanted]
            if flag == "source_lang":  # a model may well read a script that it does not write
                found = found or [language for language in offered if is_same(wanted, language)]
            if len(found) != 1:
                raise UserError(
                    f"--{flag}={wanted} must be one of the model's", f"give {' or '.join(found or offered)}"
                )
            chosen += found
        return dataclasses.replace(
            self,
            chosen=(chosen[0] or self.chosen[0], chosen[1] or self.chosen[1]),
            asked_target=target or self.asked_target,
        )

    def for_file(self, path: Path, output: Path) -> Languages:
        """What is still open and the file states, or else the paths name, as in de.json or de/index.md."""
        if len(self.sources) < 2 and not self.is_open:
            return "", ""
        stated, found = stated_languages(path) if is_bilingual(path.name) else ("", ""), []
        for chosen, own, offered, place in zip(
            self.chosen, stated, (self.sources, self.targets), (path, output), strict=True
        ):
            fitting = _fitting(own, offered) if own else _named_by(place, offered)
            found.append(fitting[0] if len(fitting) == 1 and not chosen else "")
        if (
            self.is_open
            and not (found[1] or stated[1])
            and re.fullmatch("[a-z]{2}", output.stem)
            and is_language(output.stem)
        ):
            raise UserError(f"{output} names a language that the model lacks", f"it has {', '.join(self.targets)}")
        return found[0], found[1]

    def of_result(self, output: Path) -> Languages:
        """The `languages`, with the target as the file must state it: app_pt_BR.arb says pt_BR, and not just pt."""
        source, target = self.languages
        named = named_form(output, target) if target else ""
        if re.search("[-_]", named):
            check_model(str(output), ("", named), ("", target))
        return source, next((own for own in (named, self.asked_target) if is_written_alike(own, target)), target)

    def addressed(self, text: str) -> str:
        """With the prefix of the chosen language, unless it has its own, which is then spelled as the model's."""
        own, rest = split_prefix(text)
        if not own:
            return with_prefix(text, self.prefix)
        found = _fitting(own, self.targets) if len(self.targets) > 1 else []
        return with_prefix(rest, found[0]) if len(found) == 1 else text


def _named_by(path: Path, offered: Sequence[str]) -> list[str]:
    forms = dict.fromkeys(filter(None, (named_form(path, language) for language in offered)))
    return list(dict.fromkeys(language for form in forms for language in _fitting(form, offered)))


def _fitting(wanted: str, offered: Sequence[str]) -> list[str]:
    """Any region will do, where the model lacks the one that is wanted."""
    if wanted in offered:
        return [wanted]
    return matching(wanted, offered) or [language for language in offered if is_written_alike(wanted, language)]
