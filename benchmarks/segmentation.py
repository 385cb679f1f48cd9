"""Word discovery on the whole Mboshi-French corpus, with the defaults of `analyze segment`, then the papers' rule."""

import argparse
import html
import sys
from pathlib import Path

from benchmarks.processes import as_flags, run
from benchmarks.workload import write_lines
from nmt_tf.formats.lines import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with train.mb.cleaned.gz and so on")
    parser.add_argument("--work_dir", type=Path, default="runs/segmentation", help="where the text and the runs go")
    options = parser.parse_args()
    options.work_dir.mkdir(parents=True, exist_ok=True)
    mboshi, french = (options.work_dir / f"text.{side}" for side in ("mb", "fr"))
    for path in (mboshi, french):
        files = (options.data / f"{split}{path.suffix}.cleaned.gz" for split in ("train", "dev"))
        write_lines(path, (html.unescape(line) for file in files for line in read_lines(file)))  # it has &apos;
    flags = {"text": mboshi, "translation": french, "gold": mboshi, "output_dir": options.work_dir / "found"}
    for rule in ([], ["--context=0"], ["--context=0", "--smoothing=0.2"]):  # the later ones reuse the runs
        log = run([sys.executable, "-m", "nmt_tf.analyze", "segment", *as_flags(flags), *rule]).log
        print(*rule, log.rpartition("lexicon.tsv.")[2], flush=True)


if __name__ == "__main__":
    main()
