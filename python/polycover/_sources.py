"""Inputs that are not yet files: arrays, tables, and files that travel to another machine."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ._archive import Array, Member, numbers, text, texts, write_archive
from ._errors import InputError, UsageError

Path: TypeAlias = str | os.PathLike[str]


@dataclass
class Source:
    """An input, held until a call puts it in the call's folder."""

    content: dict[str, Member] | bytes
    is_table: bool = False
    file_name: str = "copy"
    # The user's own objects for the names that the command sees as text.
    labels: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def place(self, folder: str, keyword: str) -> str:
        """Write the input, and return the path that the command should read."""
        stem = os.path.join(folder, keyword)
        if isinstance(self.content, bytes):
            with open(path := f"{stem}={self.file_name}", "wb") as file:
                file.write(self.content)
            return path
        write_archive(stem + (".columns.npz" if self.is_table else ".npz"), self.content)
        return stem + (".csv" if self.is_table else ".npz")


def path_text(path: Any, keyword: str) -> str:
    """Return a path as text. A path object is never taken for a word such as uniform."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{keyword} must be a path, not {type(path).__name__}")
    if not os.fspath(path):
        raise UsageError(f"{keyword} is empty")
    return os.path.expanduser(path) if isinstance(path, str) else os.path.abspath(os.path.expanduser(path))


def travelling(name: str, value: Any) -> Any:
    """Replace the path of an input with its content, for a worker that cannot see the file."""
    if not isinstance(value, str) or value.lower() in ("uniform", "reach") or not os.path.isfile(value):
        return value
    if name in ("start", "features", "arms") and "." not in value and not os.path.dirname(value):
        return value  # It may be a state or a word, which come before files.
    with open(value, "rb") as file:
        return Source(file.read(), file_name=os.path.basename(value))


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")


def is_series(value: Any) -> bool:
    return hasattr(value, "iloc") and not hasattr(value, "columns")


def is_table(value: Any) -> bool:
    return is_frame(value) or isinstance(value, np.ndarray) and value.dtype.names is not None


def columns_of(table: Any, what: str) -> list[tuple[Any, Any]]:
    """List the headings and columns of a DataFrame, a structured array or a mapping."""
    if is_series(table) and table.name is not None:
        table = table.to_frame()
    if is_frame(table):
        named = [name for name in table.index.names if name is not None and name not in table.columns]
        return [(name, table.index.get_level_values(name)) for name in named] + list(table.items())
    if is_table(table):
        return [(name, table[name]) for name in table.dtype.names]
    if isinstance(table, Mapping):
        return list(table.items())
    raise InputError(f"{what} must be a path or a table with named columns, not {type(table).__name__}")


def _is_missing(cell: Any) -> bool:
    return cell is None or isinstance(cell, float | np.floating) and bool(np.isnan(cell))


def _coded(column: Any) -> tuple[Array, list[Any]]:
    """Number the distinct cells of a column, with -1 for a missing one."""
    if hasattr(column, "factorize"):
        codes, distinct = column.factorize()
        return codes, list(distinct)
    seen: dict[Any, int] = {}
    codes = [-1 if _is_missing(cell) else seen.setdefault(cell, len(seen)) for cell in column]
    return np.array(codes, np.int32), list(seen)


def kind_of(heading: Any) -> str | None:
    """Say whether a column's heading speaks of states or of actions."""
    name = str(heading).lower()
    return next((kind for kind in ("state", "action") if kind in name or name == kind[0]), None)


def _plain_numbers(column: Any, kinds: str) -> Array | None:
    """Return a column as numbers, if float64 keeps them all."""
    dtype = getattr(column, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in kinds:
        return None
    array = numbers(column, "a column")
    if dtype.kind != "f" and array.size and max(int(array.max()), -int(array.min())) > 2**53:
        return None
    return array


def table_source(columns: Iterable[tuple[Any, Any]], what: str) -> Source:
    members: dict[str, Member] = {}
    headings: list[Any] = []
    lengths = set()
    labels: dict[str, dict[str, Any]] = {"state": {}, "action": {}}
    for heading, column in columns:
        if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
            raise InputError(f"{what}: column {heading!r} must be a list with one cell for each row")
        kind = kind_of(heading)
        array = _plain_numbers(column, "iuf" if kind else "biuf")
        if array is None:
            array, distinct = _coded(column)
            members[f"labels{len(headings)}"] = texts(distinct or [""])
            if kind:
                labels[kind].update({text(label).strip(): label for label in distinct})
        members[str(len(headings))] = array
        headings.append(heading)
        lengths.add(len(array))
    if len(lengths) != 1:
        raise InputError(f"{what} must have columns of one length, and has {sorted(lengths) or 'none'}")
    return Source(members | {"headings": texts(headings)}, is_table=True, labels=labels)


def file_or_table(value: Any, what: str) -> Source | str:
    if isinstance(value, str | os.PathLike):
        return path_text(value, what)
    return table_source(columns_of(value, what), what)


def start_source(start: Any, model: Any) -> Source | str:
    """Take a state's name, a path, a probability for each state, or probabilities by name."""
    if isinstance(start, os.PathLike):
        return path_text(start, "start")
    if isinstance(start, tuple) and text(start) in getattr(model, "labels", {}).get("state", ()):
        return text(start)
    if isinstance(start, str | int | float | np.generic):
        return text(start)
    if is_table(start):
        return file_or_table(start, "start")
    if isinstance(start, Mapping) or is_series(start):
        states, chances = list(start.keys()), [chance for _, chance in start.items()]
        if all(hasattr(chance, "__len__") and not isinstance(chance, str) for chance in chances):
            return file_or_table(start, "start")
        return table_source([("state", states), ("probability", chances)], "start")
    array = numbers(start, "start")
    return Source({"start": array.copy()}) if array.ndim else text(array.item())


def distributions_source(value: Any, what: str) -> Source | str:
    """Take one distribution in each row. A mapping's keys, or a DataFrame's index of text, name them."""
    if isinstance(value, str | os.PathLike):
        return path_text(value, what)
    names = None
    if is_frame(value) and all(isinstance(heading, str) and heading.isidentifier() for heading in value.columns):
        first = [] if value.index.dtype.kind in "iu" else [("name", value.index)]
        return table_source(first + list(value.items()), what)
    if isinstance(value, Mapping):
        names, value = list(value), list(value.values())
    elif is_frame(value) and value.index.dtype.kind not in "iu":
        names = value.index
    rows = np.atleast_2d(numbers(value, what))
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise InputError(f"{what} must be finite, with one distribution in each row; its shape is {rows.shape}")
    columns = [(f"p{i + 1}", column) for i, column in enumerate(rows.T.astype(np.result_type(rows, np.float32)))]
    return table_source(columns if names is None else [("name", names), *columns], what)
