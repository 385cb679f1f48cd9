"""Each system's exported model on the workload. The weights have had one update, and the output's length is forced."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import PEER_SCRIPTS, peer_python, run
from benchmarks.trainers import Measure, Settings, nmt_tf_command, opennmt_command, opennmt_config
from benchmarks.workload import DECODING_STEPS, Workload

BEAMS = (4, 1)


class Decoder(NamedTuple):
    python: str | Path
    models: dict[int, Path]  # by beam size
    sentences: Path

    def measure(self, beams: int, settings: Settings) -> list[Measure]:
        """Target tokens a second: in batches, and then for one sentence a call."""
        arguments = self.models[beams], self.sentences, str(beams), str(DECODING_STEPS)
        finished = run([self.python, PEER_SCRIPTS / "time_decoding.py", *arguments], settings)
        (speeds,) = re.findall(r"sentences a second: (.*)", finished.log)
        return [Measure(float(speed) * DECODING_STEPS, finished.peak_gb) for speed in speeds.split()]


def export_nmt_tf(workload: Workload, folder: Path) -> Decoder:
    run(nmt_tf_command(workload, folder, max_steps=1, batch_tokens=256))
    return Decoder(sys.executable, dict.fromkeys(BEAMS, folder / "export" / "1"), workload.folder / "decode.txt")


def export_ctranslate2(workload: Workload, run_dir: Path) -> Decoder:
    """Export the run that `export_nmt_tf` left in `run_dir`."""
    run([sys.executable, "-m", "nmt_tf.export", f"--run_dir={run_dir}", "--format=ctranslate2"])
    python, models = peer_python("ctranslate2", workload.folder), dict.fromkeys(BEAMS, run_dir / "ctranslate2" / "1")
    return Decoder(python, models, workload.folder / "decode.pieces")


def export_opennmt(workload: Workload, folder: Path) -> Decoder:
    folder.mkdir()
    run(opennmt_command(workload, folder, opennmt_config(workload, steps=1), "train"))
    models = {beams: folder / f"beam_{beams}" for beams in BEAMS}
    for beams, model in models.items():
        run(opennmt_command(workload, folder, opennmt_config(workload, 1, beams), "export", f"--output_dir={model}"))
    return Decoder(peer_python("opennmt_tf", workload.folder), models, workload.folder / "decode.pieces")
