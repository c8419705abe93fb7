import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_few_kills_lose_nothing(request):
    # A study takes as long again, and tests/studies/test_run.py kills one.
    command = [sys.executable, "-m", "tests.faults.kills", "--kills=4", "--commands", "prepare", "fit"]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("  killed ") == 4
