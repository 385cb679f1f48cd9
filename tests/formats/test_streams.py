import gzip

from nmt_tf.formats.streams import output_stream


def test_a_gz_name_is_written_as_gzip(tmp_path):
    with output_stream(str(tmp_path / "out.gz")) as stream:
        stream.write(b"line\n")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"line\n"


def test_a_descriptor_that_is_open_on_a_file_is_appended_to(tmp_path):
    (log := tmp_path / "log").write_bytes(b"old\n")
    with log.open("ab") as opened, output_stream(f"/dev/fd/{opened.fileno()}") as stream:
        stream.write(b"new\n")
    assert log.read_bytes() == b"old\nnew\n"
