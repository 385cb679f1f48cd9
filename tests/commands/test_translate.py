import json
import subprocess

import pytest

import nmt_tf
from nmt_tf.config.search import MAX_ROW_BYTES
from tests.support import ROOT, call_command, command_line, phrases, run_command, write_lines

SENTENCES = phrases("test", 40).sources


@pytest.fixture(scope="module")
def translator(export):
    return nmt_tf.load(export)


def test_n_lines_in_give_n_lines_out_in_order(export, translator):
    awkward = ["", "  ", " ".join(SENTENCES), "le sac 🙂", "le\rsac", "le\u2028sac", "le\x0c\x85sac", "\0"]
    lines = [line for pair in zip(awkward, SENTENCES, strict=False) for line in pair]
    result = run_command(
        "translate", f"--model={export}", "--batch_size=5", stdin="\r\n".join(lines).encode("utf-8-sig")
    )
    assert (result.returncode, result.stderr) == (0, "")
    output = result.stdout.splitlines()
    assert len(output) == result.stdout.count("\n") == len(lines)
    assert output[1::2] == translator.translate(SENTENCES[: len(awkward)])
    assert (output[0], output[2]) == ("", "  ")
    assert output[8] == output[10] == " ".join(translator.translate(["le", "sac"]))
    assert all(output[4:14:2])


def test_each_line_is_answered_before_the_next_is_sent(export, translator):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command_line("translate", f"--model={export}"), cwd=ROOT, **pipes) as process:
        for sentence in SENTENCES[:2]:
            print(sentence, file=process.stdin, flush=True)
            assert process.stdout.readline() == translator.translate([sentence])[0] + "\n"
    assert process.returncode == 0


def test_a_line_past_the_limit_is_named_and_the_rest_translated(export, translator, tmp_path, capsys):
    source = write_lines(tmp_path / "in", ["a" * (MAX_ROW_BYTES + 1), SENTENCES[0]])
    assert call_command("translate", f"--model={export}", f"--input={source}", f"--output={tmp_path / 'out'}") == 1
    assert "line 1: the text has over" in capsys.readouterr().err
    assert (tmp_path / "out").read_text().splitlines() == ["", *translator.translate(SENTENCES[:1])]


def test_bad_input_leaves_an_existing_output_as_it_was(export, tmp_path, capsys):
    (source := tmp_path / "in").write_bytes(b"le sac\n\xe9t\xe9\n")
    output = write_lines(tmp_path / "out", ["earlier work"])
    assert call_command("translate", f"--model={export}", f"--input={source}", f"--output={output}") == 1
    assert "line 2: not UTF-8" in capsys.readouterr().err
    assert output.read_text() == "earlier work\n"
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_sampling_does_not_depend_on_the_batch_size(export, translator, tmp_path):
    files = [f"--input={write_lines(tmp_path / 'in', SENTENCES)}", f"--output={tmp_path / 'out'}"]
    flags = ["--sample", "--seed=3", "--temperature=1.3", "--batch_size=7"]
    assert call_command("translate", f"--model={export}", *files, *flags) == 0
    sampled = (tmp_path / "out").read_text().splitlines()
    assert sampled == translator.sample(SENTENCES, seed=3, temperature=1.3) != translator.translate(SENTENCES)


@pytest.fixture
def translate(export, tmp_path):
    def call(lines, *flags):
        files = [f"--input={write_lines(tmp_path / 'in', lines)}", f"--output={tmp_path / 'out'}"]
        assert call_command("translate", f"--model={export}", *files, *flags) == 0
        return [json.loads(line) for line in (tmp_path / "out").read_text(encoding="utf-8").splitlines()]

    return call


def test_json_lines_keep_a_line_break_and_give_alignments(translate, translator):
    lines = [f"{SENTENCES[0]}\u2028{SENTENCES[1]}", ""]
    rows = translate(lines, "--align")
    assert [row["translation"] for row in rows] == translator.translate(lines)
    assert "\u2028" in rows[0]["translation"] and rows[0]["alignment"] and not rows[1]["alignment"]


def test_scoring_pairs_the_two_files_line_by_line(translate, tmp_path):
    targets = phrases("test", 40).targets
    given = write_lines(tmp_path / "given", [*targets[:3], *targets[10:13]])
    log_probs = [row["log_prob"] for row in translate(SENTENCES[:6], f"--score={given}", "--batch_size=2")]
    assert min(log_probs[:3]) > max(log_probs[3:])


def test_a_glossary_file_works_alike_on_an_export_and_a_run(translate, run_dir, tmp_path):
    glossary = write_lines(tmp_path / "terms.tsv", ["fr\ten", "valise\ttrunk"])
    arguments = ["Où est la valise rouge ?"], f"--glossary={glossary}", "--output_format=jsonl"
    (sent,), (built_in,) = translate(*arguments), translate(*arguments, f"--model={run_dir}")
    assert sent["translation"] == built_in["translation"] and "trunk" in sent["translation"]


def test_a_run_takes_a_memory_and_a_pattern_and_the_catalogue_tells_of_the_match(run_dir, tmp_path):
    (locale := tmp_path / "locale").mkdir()
    write_lines(locale / "app.tsv", ["Où est le sac ?\tWhither the satchel?"])
    texts = "Où est le sac ?", "Je cherche la [[valise]] rouge."
    catalogue = write_lines(tmp_path / "a.po", [f'msgid "{text}"\nmsgstr ""\n' for text in texts])
    flags = f"--memory={locale}", r"--protect=\[\[\w+\]\]", f"--input={catalogue}", f"--output={catalogue}"
    assert call_command("translate", f"--model={run_dir}", *flags) == 0
    _, remembered, protected = catalogue.read_text(encoding="utf-8").split("\n\n", 2)
    assert "# nmt_tf: memory match 100%" in remembered and 'msgstr "Whither the satchel?"' in remembered
    assert protected.count("[[valise]]") == 2 and "memory match" not in protected
