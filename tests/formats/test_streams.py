import gzip
import subprocess
import sys

from nmt_tf.formats.streams import output_stream, write_text
from tests.support import ROOT

WRITER = """
import pathlib, sys
from nmt_tf.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as scratch:
    scratch.mkdir()
    (scratch / "half").touch()
    print(flush=True)
    input()
"""


def test_a_gz_name_is_written_as_gzip(tmp_path):
    with output_stream(str(tmp_path / "out.gz")) as stream:
        stream.write(b"line\n")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"line\n"


def test_a_descriptor_that_is_open_on_a_file_is_appended_to(tmp_path):
    (log := tmp_path / "log").write_bytes(b"old\n")
    with log.open("ab") as opened, output_stream(f"/dev/fd/{opened.fileno()}") as stream:
        stream.write(b"new\n")
    assert log.read_bytes() == b"old\nnew\n"


def test_the_next_writer_clears_what_a_killed_one_left_but_not_a_living_ones_work(tmp_path):
    (tmp_path / ".unfinished-novel.txt").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "first"], cwd=ROOT, **pipes) as writer:
        writer.stdout.readline()
        write_text(str(tmp_path / "second"), "a")
        assert len(list(tmp_path.glob("*/half"))) == 1
        writer.kill()
    write_text(str(tmp_path / "third"), "a")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".unfinished-novel.txt", "second", "third"]
