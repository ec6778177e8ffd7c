"""How long a large sort takes to end after Ctrl-C or SIGTERM, at moments all through its run.

python -m benchmarks.stopping INPUT
"""

import os
import signal
import subprocess
import sys
import tempfile
import time

MOMENTS = 6


def stop_after(seconds: float | None, number: int, source: str, memory: str) -> float:
    """Seconds from the signal to the exit; with no signal, those of the whole run."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "engine", "sort", source, "-o", f"{folder}/out", "--memory", memory, "--quiet"]
        with subprocess.Popen(command, env={**os.environ, "TMPDIR": folder, "MRENGINE_HISTORY": "off"}) as job:
            if seconds is not None:
                time.sleep(seconds)
                job.send_signal(number)
            start = time.monotonic()
        if job.returncode and os.listdir(folder):
            raise AssertionError(f"a stopped job left {os.listdir(folder)}")
        return time.monotonic() - start


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background shell, the jobs would ignore it
    for memory in ("8GB", "256MB"):
        whole = stop_after(None, 0, sys.argv[1], memory)
        delays = [
            stop_after(whole * (n + 0.5) / MOMENTS, (signal.SIGINT, signal.SIGTERM)[n % 2], sys.argv[1], memory)
            for n in range(MOMENTS)
        ]
        print(f"--memory {memory}: runs {whole:.1f} s, stops in at most {max(delays):.2f} s")
