"""Exceptions, and the command's messages in Python's words."""

import keyword
import os
import re


class Error(Exception):
    """The base of this package's exceptions."""


class InputError(Error, ValueError):
    """The input is bad, or the work failed: the command's exit status 1."""


class UsageError(Error, ValueError):
    """An argument is missing, out of range or at odds with another: exit status 2."""


class OutOfTimeError(Error, TimeoutError):
    """Time ran out before there was any result."""


for _kind in (Error, InputError, UsageError, OutOfTimeError):
    _kind.__module__ = "polycover"

_WORDS = r"uniform|ass|sas|mean|reach|cpi|lp|occupancy|policy-gradient|windows-1252"
_FLAG = re.compile(
    r'"(?:[^"\\]|\\.)*"'  # The user's own text stays as it is.
    r"|(?<![\w/\\.-])(?:--(?P<flag>[a-z][a-z-]+)|-(?P<short>[ko])\b)"
    rf"(?: (?:(?P<pairs>\w+=\w+(?:,\w+=\w+)*)|(?P<number>\d+(?:\.\d+)?)s?\b|(?P<word>{_WORDS})\b|(?P<blank>[A-Z]+\b)))?"
)


def keyword_of(flag: str) -> str:
    """Return the keyword argument that stands for a flag."""
    name = flag.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


def _as_keyword(match: re.Match[str]) -> str:
    if not (match["flag"] or match["short"]):
        return match[0]
    name = keyword_of(match["flag"] or {"k": "k", "o": "output"}[match["short"]])
    if match["pairs"]:
        return f"{name}={dict(pair.split('=') for pair in match['pairs'].split(','))}"
    if match["word"]:
        return f'{name}="{match["word"]}"'
    if value := match["number"] or match["blank"]:
        return f"{name}={value}"
    return name + ("=True" if name in ("normalize", "minimize") else "")


def reworded(message: str, folder: str) -> str:
    """Name keywords in place of flags, and arguments in place of the temporary files that held them."""

    def argument(match: re.Match[str]) -> str:
        name, copied, line = match.groups()
        if copied:
            return copied + (f":{line}" if line else "")
        return name + (f", row {int(line) - 2}" if line and int(line) > 1 else "")

    if folder in message:
        place = re.escape(folder + os.sep) + r"([a-z_]+)(?:=([^\s:]+)|\.[a-z.]*[a-z])(?::(\d+))?"
        message = re.sub(place, argument, message)
    return _FLAG.sub(_as_keyword, message) if "-" in message else message


def failure(status: int, stderr: str, folder: str) -> Error:
    """Return the exception for a command that gave no result."""
    message = stderr.strip().removeprefix("polycover: ").split("\nRun polycover --help")[0]
    if status not in (1, 2, 4) or "\ngoroutine " in message:
        return Error(f"the command ended with status {status}, perhaps for want of memory\n{message}".strip())
    path = re.match(r"-\S*: " if status == 1 else "", message)  # A file's name may look like a flag.
    prefix = path[0] if path else ""
    return {1: InputError, 2: UsageError, 4: OutOfTimeError}[status](prefix + reworded(message[len(prefix) :], folder))
