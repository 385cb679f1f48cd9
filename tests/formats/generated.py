"""Seeded PO and XLIFF files, in the many ways that their syntax allows."""

import itertools

WORDS = ["dog", "Mädchen", " ", "a b", '"', "\\", "\n", "\t", "\x1b[1m", "\a", "#", "msgid", "'", "%", "é"]
CHARSETS = {"UTF-8": "北京\u2028", "ISO-8859-1": "ÿ", "SHIFT_JIS": "表ソ"}  # the last two end in a backslash's byte
ESCAPES = {"\n": "\\n", "\t": "\\t", "\a": "\\a", '"': '\\"', "\\": "\\\\"}
COMMENTS = ["# a", "#tight", "#", "#. é", "#: a.c:1", '#| msgid "old"', '# "', "#-#-#"]


def po_file(rng):
    """Gives the bytes of a file that msgfmt accepts."""
    charset, end = rng.choice(list(CHARSETS)), rng.choice(["\n", "\n", "\r\n"])
    words = [word for word in WORDS if word.isascii() or charset != "SHIFT_JIS"] + [CHARSETS[charset]]

    def spelled(character):
        if rng.random() < 0.1:
            return "".join(rng.choice([f"\\{byte:03o}", f'\\x{byte:x}" "']) for byte in character.encode(charset))
        return ESCAPES.get(character, character) + rng.choice([""] * 20 + ['""', f'"{end}  "', "\\\n"])

    def field(name, text):
        return name + rng.choice(["", " ", " ", "\t", f' ""{end}']) + f'"{"".join(map(spelled, text))}"'

    def text(number):
        return f"x{''.join(rng.choices(words, k=rng.randrange(4)))}{number}"

    header = f"Language: de\\nContent-Type: text/plain; charset={charset}\\nPlural-Forms: nplurals=2; plural=n != 1;\\n"
    lines = ['msgid ""', f'msgstr "{header}"']
    for number in range(12):
        comments = sorted(rng.sample(COMMENTS, rng.randrange(3)), key=lambda comment: comment.startswith("#|"))
        flags = rng.choice([[], [], ["#, fuzzy"], ["#,no-wrap"], ["#, no-wrap,fuzzy"]])
        is_empty = rng.random() < 0.3
        fields = [field("msgctxt", text(number))] * (rng.random() < 0.2) + [field("msgid", text(number))]
        if rng.random() < 0.3:
            fields += [field("msgid_plural", text(number))]
            fields += [
                field(rng.choice(["msgstr[{}]", "msgstr [ {} ]"]).format(n), text(n) * (not is_empty)) for n in (0, 1)
            ]
        else:
            fields += [field("msgstr", text(number) * (not is_empty))]
        lines += [*[""] * rng.randrange(2), *flags, *comments, rng.choice([end, end, " "]).join(fields)]
        lines += [f'#~ msgid "gone {number}"', '#~msgstr "weg"'] * (rng.random() < 0.1)
    return (end.join(lines) + rng.choice(["", end])).encode(charset, "ignore")


def xliff_file(rng):
    """Gives the bytes of a valid file. The targets that must be filled are those whose source has the word OPEN."""
    version, prefix = rng.choice(["1.2", "2.0"]), rng.choice(["", "", "x:"])
    encoding, quote, end = (
        rng.choice(["utf-8", "utf-16", "iso-8859-1"]),
        rng.choice("'\""),
        rng.choice(["\n", "\r\n", ""]),
    )
    ids = itertools.count(1)

    def element(name, content="", **attributes):
        start = (
            prefix
            + name
            + "".join(f" {key.replace('_', '-')}={quote}{value}{quote}" for key, value in attributes.items())
        )
        return f"<{start}>{content}</{prefix}{name}>" if content or rng.random() < 0.5 else f"<{start} />"

    def inline(word, depth=0):
        def code():
            own, inner = f"c{next(ids)}", inline(word, depth + 1)
            if version == "1.2":
                return rng.choice([
                    element("x", id=own),
                    element("g", inner, id=own),
                    element("mrk", "kept", mtype="protected"),
                    element("ph", f"&lt;a b=\"{element('sub', inner)}\">", id=own),
                    element("bpt", "&lt;b>", id=own) + inner + element("ept", "&lt;/b>", id=own),
                ])  # fmt: skip
            return rng.choice([
                element("ph", id=own),
                element("pc", inner, id=own),
                element("mrk", "kept", id=own, translate="no"),
                element("sm", id=own, translate="no") + "kept" + element("em", startRef=own),
                element("sc", id=own) + inner + element("ec", startRef=own),
            ])  # fmt: skip

        extras = ["", " &amp; &#233;ä", "<![CDATA[ <b> ]]>", "<!-- <c> -->", " > "]
        return word + "".join(code() + rng.choice(extras) for _ in range(rng.randrange(3 - depth) if depth < 2 else 0))

    def unit():
        case = rng.choice(["absent", "empty", "translated", "final", "not to translate"])
        source = inline("OPEN" if case in ("absent", "empty") else "shut")
        translation, state = inline("done") * (case == "translated"), {"state": "final"} if case == "final" else {}
        own = {"id": f"u{next(ids)}"} | ({"translate": "no"} if case == "not to translate" else {})
        if version == "2.0":
            sides = element("source", source) + end + element("target", translation) * (case != "absent")
            notes = element("notes", element("note", "n")) * rng.randrange(2)
            return element("unit", notes + end + element("segment", sides, **state), **own)
        segmented = ""
        if rng.random() < 0.4:
            segmented = element("seg-source", element("mrk", source, mtype="seg", mid=1))
            translation = element("mrk", translation, mtype="seg", mid=1)
        target = element("target", translation, **state) * (case != "absent")
        parts = element("source", source), segmented, target, element("note", "n") * rng.randrange(2)
        return element("trans-unit", end.join(parts), **own)

    units = f"{end}  ".join(unit() for _ in range(6))
    namespace = {f"xmlns:{prefix}".removesuffix(":"): f"urn:oasis:names:tc:xliff:document:{version}"}
    if version == "2.0":
        root = element(
            "xliff", element("file", units, id="f"), version=version, srcLang="en", trgLang="de", **namespace
        )
    else:
        about = {"original": "a>b", "datatype": "plaintext", "source_language": "en", "target_language": "de"}
        root = element("xliff", element("file", element("body", units), **about), version=version, **namespace)
    return f'<?xml version="1.0" encoding="{encoding}"?>{end}<!-- <xliff> -->{root}{end}'.encode(encoding)
