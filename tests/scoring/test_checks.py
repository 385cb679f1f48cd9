import pytest

from nmt_tf.scoring.checks import checks


@pytest.mark.parametrize(
    ("name", "source", "right", "wrong"),
    [
        ("placeholders", "Copy %s to {place}", "Vers {place}, copier %s", "Copier %s vers {lieu}"),
        ("placeholders in quotes or brackets", 'Rename "%s"', "Renommer «\xa0%s\xa0»", "Renommer «  »%s"),
        ("exactly one accelerator", "_Open", "Ou_vrir", "_Ou_vrir"),
        ("numbers", "Page 88213", "Page 88213", "Page 11113"),
        ("names", "Quit Thunar", "Quitter Thunar", "Quitter Tonnerre"),
    ],
)
def test_a_check_counts_only_the_cases_that_the_reference_passes(name, source, right, wrong):
    rate = checks([source] * 3 + ["quit"], [right, wrong, wrong, "quitter"], [right, right, wrong, "quitter"])[name]
    assert (rate.kept, rate.cases) == (1, 2)
