"""Keeps a running job's folder in the history up to date."""

import json
import os
import time
from pathlib import Path

from engine.errors import Cancelled
from engine.monitor import folders
from engine.monitor.logs import Logs
from engine.monitor.snapshot import job_record, kept_attempts
from engine.runtime.driver import JobRun
from engine.runtime.state import AttemptState

_SAVE_INTERVAL_SECONDS = 0.9
_MAX_CPU_SHARE = 0.005  # A job with very many tasks is saved less often.


class Recorder:
    """Saves the job's record as it runs. It touches no file before the first tick, so a small job is written once."""

    def __init__(self, run: JobRun, root: Path) -> None:
        self._run = run
        self._started = time.time()
        self._folder = root / folders.new_id(self._started)
        self._folder_lock: int | None = None
        self._due = 0.0
        self._logs = Logs()
        run.state.log_listeners.append(self._logs.add)

    def tick(self) -> None:
        if self._folder_lock is not None and (self._folder / folders.STOP).exists():
            self._run.state.stop(Cancelled("the job was stopped by `mrengine jobs kill`"))
        if time.monotonic() >= self._due:
            before = time.thread_time()
            try:
                self._save(ended=False, error=None)
            finally:
                self._due = time.monotonic() + max(
                    _SAVE_INTERVAL_SECONDS, (time.thread_time() - before) / _MAX_CPU_SHARE
                )

    def close(self, error: BaseException | None) -> None:
        self._run.state.log_listeners.remove(self._logs.add)
        try:
            self._save(ended=True, error=error)
        finally:
            if self._folder_lock is not None:
                os.close(self._folder_lock)

    def _save(self, ended: bool, error: BaseException | None) -> None:
        if self._folder_lock is None:
            self._folder_lock = folders.make_locked(self._folder)
            folders.prune(self._folder.parent)
        # The logs are listed first, so that an attempt that begins during this save is not dropped.
        logged = self._logs.attempts()
        kept = kept_attempts(self._run.state)
        record = job_record(self._run, self._folder.name, self._started, ended, error, kept, self._logs)
        try:
            self._logs.save(kept, logged - kept, self._write_log)
        finally:
            folders.replace_file(self._folder / folders.RECORD, json.dumps(record, separators=(",", ":")).encode())

    def _write_log(self, attempt: AttemptState, content: bytes | None) -> None:
        path = self._folder / folders.log_name(attempt.name)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            folders.replace_file(path, content)
