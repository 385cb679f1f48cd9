import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import ROOT

# A worker is in the middle of a task when its parent ends.
BUSY = """
import os, time
from nmt_tf.corpus.processes import process_pool

pool = process_pool(1)
worker, task = pool.submit(os.getpid).result(), pool.submit(time.sleep, 100)
print(worker, flush=True)
task.result()
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_the_audits_workers_end_when_it_is_killed():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BUSY], cwd=ROOT, **pipes) as audit:
        worker, children = int(audit.stdout.readline()), psutil.Process(audit.pid).children(recursive=True)
        assert worker in [child.pid for child in children]
        audit.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 20
    while (left := list(filter(is_alive, children))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for child in left:
        child.kill()
    assert not left
