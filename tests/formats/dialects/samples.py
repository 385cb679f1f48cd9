"""Strings in each dialect, and catalogues with plurals."""

import json

from nmt_tf.formats.dialects.icu import FLUTTER
from nmt_tf.formats.dialects.java import MESSAGE_FORMAT
from nmt_tf.formats.dialects.mediawiki import MEDIAWIKI
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.dialects.pipes import PIPES
from nmt_tf.formats.dialects.rst import RST

# By dialect: each string, with the sentences that a model must get for it, from English into German.
STRINGS = {
    "printf": {
        "Copied %d of %s (100%%)": ["Copied %d of %s (100%%)"],
        "%lukB are free on %(disk)s": ["%(tag1)dkB are free on %(disk)s"],
    },
    "placeholders": {
        "Goodbye %visitor%, see you": ["Goodbye {tag1}, see you"],
        "Goodbye %<guest>s, you owe %<sum>.2f": ["Goodbye {tag1}, you owe %(tag2)d"],
        "Read $GUIDE_START$our guide$GUIDE_END$ on $SITE$": ["Read <tag1>our guide</tag1> on {tag2}"],
        "From {startDate} to {endDate}": ["From {startDate} to {endDate}"],
        "Open $t(menu.file) or @:menu.edit in {{ app }}": ["Open {tag1} or {tag2} in {{ app }}"],
        "The :attribute has %,d rows": ["The {tag1} has %(tag2)d rows"],
        "Back in __time__s, says %0": ["Back in {tag1}s, says {tag2}"],
        "Put { before the name": ["Put {tag1} before the name"],
        "Put { or } by {name}": ["Put {tag1} or {tag2} by {name}"],
        "Put { before it and } after": ["Put {tag1} before it and {tag2} after"],
        'Use "{" with "}" here': ['Use "{tag1}" with "{tag2}" here'],
        "Hello { name } and { $user }": ["Hello {tag1} and {tag2}"],
        "__count__ files in $COUNT$ folders": ["%(tag1)d files in %(tag2)d folders"],
        "Sent %b %-d at %H:%M": ["Sent {tag1} at {tag2}"],
        "Write it as DD.MM.YYYY": ["Write it as {tag1}"],
    },
    "icu": {
        "You fed {n, plural, =0 {no dog} one {# dog} other {# dogs}}.": [
            *("You fed no dog.", "You fed %(tag1)d dog.", "You fed %(tag1)d dogs."),
        ],
        "{who, select, female {She} other {They}} fed <b>{n, plural, one {{pet}} other {{n} pets}}</b>": [
            f"{who} fed <b>{what}</b>" for who in ("She", "They") for what in ("{pet}", "%(tag2)d pets")
        ],
        "Don''t use '{' in {name}": ["Don't use {tag1} in {name}"],
        "Bug #{id} has {n, plural, one {a vote} other {# votes}}": [
            "a vote",
            "%(tag1)d votes",
            "Bug #{id} has {tag2}",
        ],
    },
    "flutter": {"{n, plural, =1{One dog} other{{n} dogs}} ran": ["One dog ran", "%(tag1)d dogs ran"]},
    "java": {
        "It''s in ''{0}'', not '{1}'": ["It's in '{0}', not {tag2}"],
        "{1} has {0,choice,0#no files|1#a file|1<{0,number,integer} files}.": [
            *("{1} has no files.", "{1} has a file.", "{1} has {0,number,integer} files."),
        ],
        "Stopped.%nTry again": ["Stopped.", "Try again"],
    },
    "pipes": {
        "no cars | one car | {n} cars": ["no cars", "one car", "%(tag1)d cars"],
        "{0} No pears|{1} A pear|]1,Inf[ %count% pears": ["No pears", "A pear", "%(tag1)d pears"],
        "{0} car | {0} cars": ["{0} car", "{0} cars"],
    },
    "mediawiki": {
        "$2 {{GENDER:$2|moved}} {{PLURAL:$1|a page|$1 pages}}.": [
            "{tag1} <tag2>moved</tag2> a page.",
            "{tag1} <tag2>moved</tag2> %(tag3)d pages.",
        ],
        "See [[Help:Links|the '''help''']] or [$1 ask] on {{SITENAME}}": [
            "See <tag1>the <tag2>help</tag2></tag1> or <tag3>ask</tag3> on {tag4}"
        ],
        "Rules:\n* Be kind\n* Read [[Project:Rules]]": ["Rules:", "Be kind", "Read {tag1}"],
    },
    "rst": {
        "Use :meth:`close` or ``with``, as :doc:`the guide <guide>` says.": [
            "Use {tag1} or {tag2}, as <tag3>the guide</tag3> says."
        ],
        "Ask *now* on `the list <https://a.org/list>`_ about |product| [1]_ or Python_.": [
            "Ask <tag1>now</tag1> on <tag2>the list</tag2> about {tag3} {tag4} or {tag5}."
        ],
        "Then type::": ["Then type"],
    },
    "markdown": {
        "See [the **new** rules](/rules) or [yours]({{url}}).": [
            "See <tag1>the <tag2>new</tag2> rules</tag1> or <tag3>yours</tag3>."
        ],
        "Run `git pull` first :wink:": ["Run {tag1} first {tag2}"],
        "Either `this' or `that' in <no file>": ["Either `this' or `that' in <tag1>no file</tag1>"],
        "<none>": ["<tag1>none</tag1>"],
        "< Back to a <web-app> if n <= 2": ["{tag1} Back to a {tag2} if n {tag3} 2"],
        "<html>Sent by <%s>": ["<html>Sent by <tag2>%s</tag2>"],
        "Add 5 m<sup>3</sup> of H<sub>2</sub>O": ["Add 5 {tag1} of {tag2}"],
        "Take <i>big n</i><sup>2</sup> or k<tag1>3</tag1>": ["Take <tag1>big n</tag1> or {tag2}"],
        "## News\n- It is *much* faster": ["News", "It is <tag1>much</tag1> faster"],
    },
}
_KNOWN = {"flutter": FLUTTER, "java": MESSAGE_FORMAT, "pipes": PIPES, "mediawiki": MEDIAWIKI, "rst": RST}
SIGNS = [
    *"{}[]<>|#'`*_%$\\:=\n",
    *("{{", "}}", "[[", "]]", "''", "``", "**", "::", "%s", "$1", "{0}", "<b>", "</b>", "{tag1}", "<tag1>", "</tag1>"),
    *("{n, plural, other {", "{0,choice,0#", "{{PLURAL:$1|", " =1 {", "offset:1", ":ref:`", " <a>`_", "]("),
    *("<sup>2</sup>", "<sub>a</sub>", "{ or }"),
]


def syntax_of(dialect, text):
    picker = Picker([text], [_KNOWN[dialect]] if dialect in _KNOWN else [])
    return picker.syntax_of(text, ["c-format"] if dialect == "printf" else [])


PLURAL_FILES = {
    "en.json": '{\n  "dog_one": "One dog",\n  "dog_other": "{{count}} dogs",\n  "sex_other": "Other"\n}',
    "en.yml": "en:\n  dog:\n    one: One dog\n    other: '%{count} dogs'\n  cat: {other: cats, one: cat}\n",
    "strings.xml": """<resources>
    <plurals name="dog">
        <item quantity="one">One dog</item>
        <item quantity="other">%d dogs</item>
    </plurals>
</resources>""",
}


def unit(text, state="translated"):
    return {"stringUnit": {"state": state, "value": text}}


def as_xcode_writes(strings):
    content = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(content, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)


XCODE_STRINGS = {
    "Acme": {"shouldTranslate": False},
    "Close %@": {},
    "Old": {"extractionState": "stale"},
    "Open": {"comment": "A verb", "localizations": {"de": unit("Öffnen"), "pl": unit("Otwórz")}},
    "Save": {"localizations": {"de": unit("Sichern"), "pl": unit("", "new"), "sv": unit("Spara")}},
    "dogs": {
        "localizations": {
            "en": unit("Fed %#@dogs@")
            | {
                "substitutions": {
                    "dogs": {
                        "argNum": 1,
                        "formatSpecifier": "lld",
                        "variations": {"plural": {"one": unit("%arg dog"), "other": unit("%arg dogs")}},
                    }
                }
            }
        }
    },
}
XCSTRINGS = as_xcode_writes(XCODE_STRINGS)
