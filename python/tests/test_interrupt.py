import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

SCRIPT = """
import concurrent.futures, signal, sys, polycover
signal.signal(signal.SIGINT, signal.default_int_handler)
executor = {"none": lambda _: None, "threads": concurrent.futures.ThreadPoolExecutor,
            "processes": concurrent.futures.ProcessPoolExecutor}[sys.argv[1]](1)
try:
    polycover.learn("builtin:cliff", steps=1e14, runs=3 if executor else 1, executor=executor, threads=1)
except KeyboardInterrupt as interrupt:
    print("stopped" if executor else interrupt.result.stopped)
"""


def busy_command(python):
    for _ in range(600):
        for child in psutil.Process(python.pid).children(recursive=True):
            if child.name() == "polycover" and child.cpu_times().user > 0.1:
                return child
        time.sleep(0.05)
    raise AssertionError("the command never started")


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("executor", "send", "number", "printed"),
    [
        ("none", "killpg", "SIGINT", "interrupted\n"),  # a terminal
        ("none", "kill", "SIGINT", "interrupted\n"),  # a notebook
        ("threads", "kill", "SIGINT", "stopped\n"),
        ("processes", "kill", "SIGINT", "stopped\n"),
        ("none", "kill", "SIGKILL", ""),
    ],
)
def test_no_orphan(executor, send, number, printed, tmp_path):
    line, environment = [sys.executable, "-c", SCRIPT, executor], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, start_new_session=True, env=environment) as python:
        try:
            command = busy_command(python)
            getattr(os, send)(python.pid, getattr(signal, number))
            assert python.communicate(timeout=30)[0] == printed
        finally:
            python.kill()
    assert any(is_over(command) or time.sleep(0.05) for _ in range(300))
