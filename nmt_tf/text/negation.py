"""Whether a translation has lost its source's "not". Languages that are not listed here are not checked."""

from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.formats.languages import primary_code
from nmt_tf.tensors import only_where
from nmt_tf.text.ops import holds, rewrite

# The patterns see only letters and single spaces. RE2 is slow with many classes as large as \pL.
# Words that always negate.
_NEGATIONS = {
    "en": r"not|cannot|never|\S+n t",
    "fr": r"ne? \S+(?: \S+)? (?:pas|jamais)|ne pas",
    "de": r"nicht|niemals|kein(?:e[mnrs]?)?",
    "es": r"no|nunca",
    "it": r"non",
    "pt": r"não|nunca",
    "nl": r"niet|nooit|geen",
    "ru": r"не|никогда",
}
# What else a translator may write for them, as "introuvable" is written for "not found".
_IN_ROMANCE = r"i[lmnr]\S+(?:ble|bile|vel)s?|in(?:v[aá]l|corr|co[hn][néeo]|compl|suf|a[ct]t|e[sx]ist|d[eé]f|[uú]t)\S*"
_ALSO = {
    "en": r"no|none|nor|neither|nothing|nobody|nowhere|without|un\S{4,}|i[lmnr]\S+ble|non\S*|\S+less|dis\S{4,}"
    r"|in(?:val|corr|compl|suff|act)\S*|fail\S*|missing|lack\S*|hardly|only|wrong|out of|stop\S*",
    "fr": rf"ne?|pas|non|ni|sans|aucun\S*|jamais|rien|nul\S*|{_IN_ROMANCE}|hors|mal|sinon|désa\S+"
    r"|in(?:att|ach|chang|adapt|appr|capa)\S*|impossibilité|échec|(?:échou|manqu|absen|interdi|ignor|refus)\S+",
    "de": r"nicht\S*|nie\S*|nirgend\S*|ohne|weder|noch|nein|erst|fehl\S+"
    r"|un(?:[^dst]|s[^e]|t[^e])\S{3,}|\S+los\S{0,2}",
    "es": rf"ni|sin|nada|nadie|ning\S+|jamás|tampoco|{_IN_ROMANCE}|des\S{{5,}}|fal[lt]\S+|error",
    "it": rf"no|né|mai|senza|niente|nulla|nessun\S*|{_IN_ROMANCE}|sconosciut\S|manc\S+|fall\S+|errore",
    "pt": rf"nem|sem|nada|ninguém|nenhum\S*|jamais|{_IN_ROMANCE}|des\S{{5,}}|fal[ht]\S+|erro",
    "nl": r"niets|niemand|nergens|noch|zonder|nee|on[^dsz]\S{3,}|mislukt\S*",
    "ru": r"н[еи]\S*|без\S*|ошибк\S+|отсутств\S+",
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
    negates = holds(_only_words(sources), _as_words(negations[0]))
    return only_where(negates, lambda own: ~holds(_only_words(own), "|".join(accepted)), [translations], negates)


def _only_words(text: tf.Tensor) -> tf.Tensor:
    return " " + rewrite(text, (r"[^\pL ]\PL*| \PL+", " ")) + " "  # a single space is no match, as each takes time


def _as_words(pattern: str) -> str:
    return f" (?:{pattern}) "
