import re

import pytest
import re2

from nmt_tf.formats import printf


@pytest.mark.parametrize("engine", [re, re2])
@pytest.mark.parametrize(
    ("text", "declared", "in_text", "narrow"),
    [
        ("%2$-8.3lf", "%2$-8.3lf", "%2$-8.3lf", "%2$-8.3lf"),
        ("%(name)sx", "%(name)s", "%(name)s", "%(name)s"),
        ("%<PRIu64>", "%<PRIu64>", "%<PRIu64>", "%<PRIu64>"),
        ("%(a b)s", "%(a b)s", None, None),
        ("5% of", "% o", None, None),
        ("%age", "%a", None, None),
        ("%'d", "%'d", "%'d", None),
        ("%Y", "%Y", "%Y", None),
        ("%.1fkm", "%.1f", None, "%.1f"),
    ],
)
def test_what_each_pattern_takes_for_a_directive(engine, text, declared, in_text, narrow):
    matches = (engine.search(pattern, text) for pattern in (printf.DECLARED, printf.IN_TEXT, printf.IN_TEXT_NARROW))
    assert [match and match[0] for match in matches] == [declared, in_text, narrow]
