"""Files and values that look like a catalogue's, but are a program's settings."""

import re

from nmt_tf.formats.catalogues.base import Key

_FILES = re.compile(
    r"(?:package|package-lock|npm-shrinkwrap|composer|bower|deno|lerna|nx|turbo|angular|renovate|vercel|biome|manifest"
    r"|project|Contents|qqq|(?:[tj]sconfig|appsettings)(?:\..+)?|.+\.(?:config|schema))\.json"
    r"|(?:_config|_quarto|_toc|mkdocs|hugo|config|crowdin|l10n|pubspec|analysis_options|pnpm-lock|pnpm-workspace"
    r"|environment|codecov|(?:docker-)?compose(?:\..+)?)\.ya?ml"
    r"|(?:gradle|gradle-wrapper|local|pom|log4j2?|logging|application(?:-.+)?)\.properties"
    r"|(?:robots|requirements.*|constraints|CMakeLists)\.txt"
)
_KEYS = re.compile(r"(?:^|\.)date\.order\.\d+$|(?:^|\.)(?:round_mode|i18n\.plural\.keys\.\d+)$")  # of Rails
_KEYBOARD = re.compile(r"(?i)(?:mnemonic|access_?key|accelerator|shortcut)(?:_?key)?$")
_KEY_STROKE = re.compile(r"(?:(?i:ctrl|control|shift|alt|meta|cmd)[ +-]+)*(?:\S|[A-Z][A-Z_\d]+)")


def holds_settings(name: str) -> bool:
    return bool(_FILES.fullmatch(name))


def is_setting(key: Key, text: str) -> bool:
    """Whether its key shows that the value is a keyword, which would pass for a word."""
    path = ".".join(map(str, key))
    return bool(_KEYS.search(path) or (_KEYBOARD.search(path) and _KEY_STROKE.fullmatch(text)))
