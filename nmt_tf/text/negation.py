"""Whether a translation has lost its source's "not". Languages that are not listed here are not checked."""

from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.formats.languages import primary_code

# Words that always negate.
_NEGATIONS = {
    "en": r"not|cannot|never|\pL+n['’]t",
    "fr": r"(?:ne \pL+|n['’]\pL+)(?: \pL+)? (?:pas|jamais)|ne pas",
    "de": r"nicht|niemals|kein(?:e[mnrs]?)?",
    "es": r"no|nunca",
    "it": r"non",
    "pt": r"não|nunca",
    "nl": r"niet|nooit|geen",
    "ru": r"не|никогда",
}
# What else a translator may write for them, as "introuvable" is written for "not found".
_IN_ROMANCE = r"i[lmnr]\pL+(?:ble|bile|vel)s?|in(?:v[aá]l|corr|co[hn][néeo]|compl|suf|a[ct]t|e[sx]ist|d[eé]f|[uú]t)\pL*"
_ALSO = {
    "en": r"no|none|nor|neither|nothing|nobody|nowhere|without|un\pL{4,}|i[lmnr]\pL+ble|non\pL*|\pL+less|dis\pL{4,}"
    r"|in(?:val|corr|compl|suff|act)\pL*|fail\pL*|missing|lack\pL*|hardly|only|wrong|out of|stop\pL*",
    "fr": rf"n['’]\pL*|ne|pas|non|ni|sans|aucun\pL*|jamais|rien|nul\pL*|{_IN_ROMANCE}|hors|mal|sinon|désa\pL+"
    r"|in(?:att|ach|chang|adapt|appr|capa)\pL*|impossibilité|échec|(?:échou|manqu|absen|interdi|ignor|refus)\pL+",
    "de": r"nicht\pL*|nie\pL*|nirgend\pL*|ohne|weder|noch|nein|erst|fehl\pL+"
    r"|un(?:[^dst]|s[^e]|t[^e])\pL{3,}|\pL+los\pL{0,2}",
    "es": rf"ni|sin|nada|nadie|ning\pL+|jamás|tampoco|{_IN_ROMANCE}|des\pL{{5,}}|fal[lt]\pL+|error",
    "it": rf"no|né|mai|senza|niente|nulla|nessun\pL*|{_IN_ROMANCE}|sconosciut\pL|manc\pL+|fall\pL+|errore",
    "pt": rf"nem|sem|nada|ninguém|nenhum\pL*|jamais|{_IN_ROMANCE}|des\pL{{5,}}|fal[ht]\pL+|erro",
    "nl": r"niets|niemand|nergens|noch|zonder|nee|on[^dsz]\pL{3,}|mislukt\pL*",
    "ru": r"н[еи]\pL*|без\pL*|ошибк\pL+|отсутств\pL+",
}
_WITHOUT_SPACES = {"zh": "[不没沒无無未非别別勿莫否]|禁止|失败|失敗", "ja": "な[いかくけ]|ませ|ず|[不無未非]|失敗"}


def lost_negations(
    sources: tf.Tensor, translations: tf.Tensor, reads: Sequence[str], writes: Sequence[str]
) -> tf.Tensor:
    """The texts are [batch], in lower case. `reads` and `writes` are the model's languages."""
    source_codes, target_codes = ({*map(primary_code, languages)} for languages in (reads, writes))
    negations = [_NEGATIONS[code] for code in sorted(source_codes) if code in _NEGATIONS]
    accepted = [
        _WITHOUT_SPACES.get(code) or _as_words(f"{_NEGATIONS[code]}|{_ALSO[code]}")
        for code in sorted(target_codes)
        if code in _NEGATIONS or code in _WITHOUT_SPACES
    ]
    if len(source_codes) != 1 or not negations or len(accepted) < max(1, len(target_codes)):
        return tf.zeros_like(sources, tf.bool)
    negates = tf.strings.regex_full_match(sources, f"(?s).*{_as_words(negations[0])}.*")
    return negates & ~tf.strings.regex_full_match(translations, f"(?s).*(?:{'|'.join(accepted)}).*")


def _as_words(pattern: str) -> str:
    return rf"(?:^|\PL)(?:{pattern})(?:\PL|$)"
