"""Run the command as a child process, and collect what it gives."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from contextvars import ContextVar
from dataclasses import dataclass, field

import numpy as np

from ._errors import Error, failure, reworded
from ._records import Reply
from ._sources import Source

BINARY = os.path.join(os.path.dirname(__file__), "bin", "polycover" + ".exe" * (sys.platform == "win32"))

# How long an interrupted command has to save its best result. A second interrupt ends it at once.
_GRACE_SECONDS = 10

# In a task of an executor, the file whose appearance stops the command.
stop_file: ContextVar[str] = ContextVar("stop_file", default="")


@dataclass(frozen=True)
class Scratch:
    """An output that goes to the call's folder, and is read back if it is wanted."""

    file_name: str
    wanted: bool = True


Argument = str | Source | Scratch


@dataclass
class Call:
    """One run of the command. It pickles, so any worker can make it."""

    command: str
    positional: dict[str, Argument] = field(default_factory=dict)
    # A flag's values; none for a switch.
    flags: dict[str, list[Argument]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def line(self, folder: str) -> list[str]:
        """Write the inputs, and return the command line. No user's text can be read as a flag in it."""

        def placed(name: str, argument: Argument) -> str:
            if isinstance(argument, Scratch):
                return os.path.join(folder, argument.file_name)
            return argument if isinstance(argument, str) else argument.place(folder, name.replace("-", "_"))

        line = [BINARY, *self.command.split(), "--json", "--quiet", f"--hand-folder={folder}"]
        line.append(f"--hand-stop={stop_file.get()}")
        for flag, values in self.flags.items():
            line += [f"--{flag}={placed(flag, value)}" for value in values] or [f"--{flag}"]
        positional = [placed(name, argument) for name, argument in self.positional.items()]
        return [*line, "--", *positional] if positional else line


def run(call: Call) -> Reply:
    """Make a call. After an interrupt, the exception's `reply` is the best result so far, or None."""
    with tempfile.TemporaryDirectory(prefix="polycover-", ignore_cleanup_errors=True) as folder:
        status, stdout, stderr, interrupt = _converse(call.line(folder))
        reply = _collect(call, folder, status, stdout) if status in (0, 3, 4) and stdout.endswith(b"\n") else None
        if interrupt is not None:
            vars(interrupt)["reply"] = reply
            raise interrupt
        if reply is None and (status != 0 or "part" not in call.flags):
            raise failure(status, stderr.decode(errors="replace"), folder)
        return reply or _collect(call, folder, status, b'{"notes": []}')


def _converse(line: list[str]) -> tuple[int, bytes, bytes, KeyboardInterrupt | None]:
    # The child stops when a byte comes down this pipe, or when the pipe closes because this process has died.
    listener, leash = os.pipe()
    try:
        try:
            hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
            child = subprocess.Popen(
                line, stdin=listener, stdout=subprocess.PIPE, stderr=subprocess.PIPE, creationflags=hidden
            )
        except FileNotFoundError:
            raise Error(f"{BINARY} is missing; install the package with pip, which builds it") from None
        with child:
            try:
                stdout, stderr = _wait(child)
                return child.returncode, stdout, stderr, None
            except KeyboardInterrupt as interrupt:
                os.write(leash, b"\n")
                with contextlib.suppress(subprocess.TimeoutExpired, ValueError):
                    stdout, stderr = child.communicate(timeout=_GRACE_SECONDS)
                    return child.returncode, stdout, stderr, interrupt
                raise
            finally:
                child.kill()
                child.wait()
    finally:
        os.close(listener)
        os.close(leash)


def _wait(child: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    while True:
        # On Windows, a wait with no end cannot be interrupted.
        with contextlib.suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.1 if sys.platform == "win32" else None)


def _collect(call: Call, folder: str, status: int, stdout: bytes) -> Reply:
    fields = json.loads(stdout)
    reply = Reply(fields, status)
    with np.load(os.path.join(folder, "result.npz")) as archive:
        reply.arrays = dict(archive)
    for flag, values in call.flags.items():
        path = fields.get(f"{flag}_file") if flag in ("proof", "report") else None
        if values and isinstance(values[0], Scratch) and values[0].wanted:
            path = os.path.join(folder, values[0].file_name)
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                reply.files[flag] = file.read()
    for name, value in fields.items():
        if isinstance(value, str) and (value.startswith(folder) or value == os.devnull):
            fields[name] = reworded(value, folder) if name == "reason" else None
    fields["notes"] = call.notes + [reworded(note, folder) for note in fields["notes"]]
    model = call.positional.get("model") or next(iter(call.flags.get("model", ())), None)
    if isinstance(model, Source):
        reply.labels = model.labels
    return reply
