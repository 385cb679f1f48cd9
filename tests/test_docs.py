"""The manual's links lead somewhere, its commands have the flags that it shows, and it stays short."""

import re
import shlex

import pytest
from markdown_it import MarkdownIt

from nmt_tf.cli import main
from nmt_tf.cli.command import Subcommands
from tests.support import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "saved_models" / "README.md", *MANUAL]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    """The page's blocks, each followed by its inline parts."""
    for block in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or []


def anchors(page):
    """As GitHub makes them from the headings."""
    parts = list(tokens(page))
    headings = [parts[number + 1].content for number, part in enumerate(parts) if part.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for part in tokens(page):
        link = part.attrs.get("href") or part.attrs.get("src")
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield link


def commands(group=main.COMMAND):
    """Each command by the words that start it, such as "train" or "analyze cells"."""
    found = {}
    for command in group.commands:
        if isinstance(command, Subcommands):
            found |= commands(command)
        else:
            found[command.name.removeprefix("nmt_tf.")] = command
    return found


def accepted_flags(command):
    names = {"flagfile", "help", *re.findall(r"^  --(\w+)", command.help(), re.MULTILINE)}
    switches = re.findall(r"^  --(\w+)=(?:True|False)\b", command.help(), re.MULTILINE)
    return names | {f"no{name}" for name in switches}


def unknown_flags(page):
    """In commands such as `python -m nmt_tf.export --xla`, `nmt-tf export --xla` and `export --xla`."""
    known = commands()
    call = re.compile(rf"(?:^|nmt_tf\.|nmt-tf )({'|'.join(known)})( .*)", re.MULTILINE)
    for part in tokens(page):
        if part.type in ("fence", "code_inline"):
            for name, arguments in call.findall(part.content.replace("\\\n", " ")):
                for word in shlex.split(arguments, comments=True):
                    flag = word.partition("=")[0]
                    if flag.startswith("--") and flag.removeprefix("--") not in accepted_flags(known[name]):
                        yield f"{name} {flag}"


def words(page):
    return len(page.read_text(encoding="utf-8").split())


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert list(broken_links(page)) == []


@each_page
def test_every_flag_that_is_shown_with_a_command_is_one_of_its_flags(page):
    assert list(unknown_flags(page)) == []


def test_the_checks_find_wrong_links_and_flags(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` heading\n\n[a](#a-good-heading) [b](page.md#other) [c](gone.md) `export --xla --nobeam_size`\n\n"
        "```sh\necho a | python -m nmt_tf.analyze cells --cell=1 \\\n  --text='a --b'  # --c\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#other", "gone.md"]
    assert list(unknown_flags(page)) == ["export --nobeam_size", "analyze cells --text"]


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


def test_the_manual_stays_short():
    assert sum(map(words, MANUAL)) <= 24_000
    assert words(ROOT / "docs" / "benchmarks.md") <= 2_500
