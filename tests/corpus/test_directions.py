"""Finding each direction of a multilingual run in users' files."""

import pytest

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.data.mixture import shares_of
from nmt_tf.errors import UserError
from nmt_tf.formats import write_pairs
from tests.support import write_lines

WORDS = {"en": "file", "fr": "fichier", "de": "Datei", "es": "archivo"}


def texts(language, count=40):
    return [f"{WORDS[language]} {number}" for number in range(count)]


def pairs(source, target, count=40):
    return list(zip(texts(source, count), texts(target, count), strict=True))


def as_locale_tree(folder):
    for language in ("fr", "de", "es"):
        (own := folder / language / "LC_MESSAGES").mkdir(parents=True)
        write_pairs(own / "app.po", pairs("en", language), ("", language))
    return {"train": str(folder)}


def as_tmx(folder):
    variants = [[f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for text in texts(code)] for code in WORDS]
    units = (f"<tu>{''.join(unit)}</tu>" for unit in zip(*variants, strict=True))
    return {
        "train": str(write_lines(folder / "all.tmx", ['<tmx version="1.4"><header/><body>', *units, "</body></tmx>"]))
    }


def as_table(folder):
    rows = [list(WORDS), *zip(*map(texts, WORDS), strict=True)]
    return {"train": str(write_lines(folder / "all.csv", map(";".join, rows)))}


def as_catalogues(folder):
    for code in WORDS:
        write_lines(folder / f"{code}.properties", (f"key{n}={text}" for n, text in enumerate(texts(code))))
    return {"train": str(folder)}


def as_named_tables(folder):
    for code in ("fr", "de"):
        write_lines(folder / f"train.en-{code}.tsv", map("\t".join, pairs("en", code)))
    return {"train": str(folder)}


def as_lines(folder):
    en, fr, de = (write_lines(folder / f"train.{code}", texts(code)) for code in ("en", "fr", "de"))
    return {"train_source": f"{en},{en}", "train_target": f"{de},{fr}"}


def by_direction(corpus):
    return {
        part.direction: sorted([*sample, *corpus.valid_sets[part.direction]])
        for part, sample in zip(corpus.parts, corpus.sample(1000), strict=True)
    }


@pytest.mark.parametrize("write", [as_locale_tree, as_tmx, as_table, as_catalogues, as_named_tables, as_lines])
def test_each_direction_gets_its_own_pairs(tmp_path, write):
    corpus = load_corpus(DataConfig(**write(tmp_path), source_lang="en", target_lang="fr, de"))
    assert by_direction(corpus) == {("en", code): sorted(pairs("en", code)) for code in ("fr", "de")}
    assert {text[:7] for text in corpus.valid.sources} == {">>fr<< ", ">>de<< "}


def test_catalogues_are_never_read_as_if_their_english_were_another_source(tmp_path):
    corpus = load_corpus(DataConfig(**as_locale_tree(tmp_path), source_lang="en,fr,de", target_lang="en,de"))
    assert by_direction(corpus).keys() == {("en", "de"), ("fr", "en"), ("de", "en")}
    assert all(set(own) <= set(pairs(*direction)) for direction, own in by_direction(corpus).items())
    held = {text for own in corpus.valid_sets.values() for pair in own for text in pair}
    assert not held & {text for pair in corpus.train for text in pair}


def test_a_file_that_does_not_say_its_languages_is_refused(tmp_path):
    files = as_locale_tree(tmp_path)
    with pytest.raises(UserError, match="--target_lang has 'it', and the training text has only en-fr"):
        load_corpus(DataConfig(**files, source_lang="en", target_lang="fr,it"))
    write_lines(tmp_path / "more.tsv", map("\t".join, pairs("en", "de")))
    with pytest.raises(UserError, match=r"more\.tsv: it does not say which of en-fr, en-de"):
        load_corpus(DataConfig(**files, source_lang="en", target_lang="fr,de"))


@pytest.mark.parametrize(("temperature", "ratio"), [(1, 16), (2, 4), (4, 2)])
def test_temperature_evens_out_the_directions(tmp_path, temperature, ratio):
    for code, count in (("fr", 640), ("de", 40)):
        write_pairs(tmp_path / f"{code}.tmx", pairs("en", code, count), ("en", code))
    valid = write_lines(tmp_path.parent / "valid.tsv", ["en\tfr\tde", "Yes\tOui\tJa"])
    corpus = load_corpus(DataConfig(train=str(tmp_path), valid=str(valid), source_lang="en", target_lang="fr,de"))
    assert shares_of(corpus, None, 0, temperature) == pytest.approx([ratio / (1 + ratio), 1 / (1 + ratio)])


@pytest.mark.parametrize("header", ["Source,French", "source,fr", "key,en,fr"])
def test_a_table_of_one_direction_is_not_taken_for_the_others(tmp_path, header):
    write_pairs(tmp_path / "more.tmx", pairs("en", "de"), ("en", "de"))
    write_lines(
        tmp_path / "a.csv", [header, *("k," * header.startswith("key") + ",".join(row) for row in pairs("en", "fr"))]
    )
    corpus = load_corpus(DataConfig(train=str(tmp_path), source_lang="en", target_lang="fr,de"))
    assert by_direction(corpus) == {("en", code): sorted(pairs("en", code)) for code in ("fr", "de")}


@pytest.mark.parametrize("name", ["a.es-fr.tsv", "a.de-it.tsv", "a.fr-en.tsv"])
def test_a_name_with_other_languages_is_not_taken_for_ours(tmp_path, name):
    path = write_lines(tmp_path / name, map("\t".join, pairs("es", "fr")))
    with pytest.raises(UserError, match=f"its name says {name[2:7]}"):
        load_corpus(DataConfig(train=str(path), source_lang="en", target_lang="fr,de"))


def test_a_run_of_one_direction_passes_over_the_tables_named_for_others(tmp_path):
    files = as_named_tables(tmp_path)
    write_lines(tmp_path / "more.fr-ca.tsv", ["One more\tUn de plus"])
    corpus = load_corpus(DataConfig(**files, source_lang="en", target_lang="fr"))
    assert sorted([*corpus.train, *corpus.valid]) == sorted([*pairs("en", "fr"), ("One more", "Un de plus")])
