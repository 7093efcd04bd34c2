"""Covers of bare distributions, with the thesis's checks and counts."""

from functools import cached_property
from typing import Literal

import numpy as np

from ._answers import Interval, Verdict
from ._archive import Array
from ._calls import answer, prepare
from ._process import Scratch, run
from ._records import Record, Result
from ._sources import Path
from ._types import DistributionsLike, Duration

__all__ = ["Count", "Coverage", "Neighbours", "Sides", "check", "count", "neighbours", "sides"]


class Coverage(Verdict):
    """How well some distributions cover the simplex or a polytope."""

    method: str
    radius: Interval
    worst: list[float]
    value: float | None
    systems: int | None
    programs: list[float] | None
    mass: float | None


class Neighbourhood(Record):
    """What borders on one centre's region. Unnamed centres, and sides, count from 1."""

    centre: str
    centres: list[str]
    sides: list[int]
    value: float | None
    squares: list[float] | None


class Neighbours(Result):
    """Each centre's neighbours. If hint is true, some may be missing."""

    hint: bool
    systems: int | None
    neighbours: list[Neighbourhood]


class Sides(Result):
    """A polytope as the distributions d with equations·d = 0 and sides·d ≥ 0."""

    dimension: int
    equations: list[list[float]]
    sides: list[list[float]]
    systems: int


class NamedBound(Record):
    """One argument for a bound on the number of centres."""

    name: str
    log10: float
    radius: float | None


class Proved(Interval):
    """Proved bounds on the number of centres."""

    log10: Interval
    lower_bounds: list[NamedBound]
    constructions: list[NamedBound]


class Thesis(Interval):
    """The thesis's estimate, which is not a bound."""

    log10: Interval
    lambda_: int
    f: float
    f_closed_form: float
    f_algorithm: float
    log10_simplex_volume: float
    log10_ball_volume: float
    face_radius: float
    printed_face_radius: float
    two_pairs: float | None


class Count(Result):
    """How many centres cover the simplex."""

    pairs: int
    sigma: float
    proved: Proved
    thesis: Thesis
    centres_file: str | None

    @cached_property
    def centres(self) -> Array:
        """[centre, pair]: the best construction, built on first use."""
        arguments = {"pairs": self.pairs, "sigma": self.sigma, "output": Scratch("centres.csv")}
        rows = run(prepare("geometry count", [], arguments)).files["output"].decode().splitlines()
        return np.loadtxt(rows[1:], delimiter=",", ndmin=2)


def check(
    centres: DistributionsLike,
    *,
    vertices: DistributionsLike | None = None,
    sigma: float | None = None,
    method: str = "branch-and-bound",
    gap: float | None = None,
    time: Duration | None = None,
    normalize: bool = False,
    encoding: str | None = None,
    report: Path | None = None,
    threads: int | None = None,
) -> Coverage:
    """Measure how well some distributions cover the simplex or a polytope.

    Args:
        centres: One distribution in each row, or a path.
        vertices: The polytope's vertices, given like the centres (default: the simplex).
        sigma: Decide whether the radius is at most this.
        method: That, reformulation-1, reformulation-2, sdp, first-type or second-type.
        gap: Narrow the interval to this share of the radius (default: 1e-8).
        time: Stop after this many seconds, with the best result so far (default: 60).
        normalize: Rescale distributions that do not sum to 1.
        encoding: The encoding of text files (default: UTF-8).
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    return answer(Coverage, prepare("geometry check", ["centres"], locals()))


def neighbours(
    centres: DistributionsLike,
    *,
    vertices: DistributionsLike | None = None,
    sigma: float | None = None,
    method: Literal["enumerate", "lp"] = "enumerate",
    normalize: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> Neighbours:
    """List the centres and sides that border on each centre's region.

    Args:
        centres: One distribution in each row, or a path.
        vertices: The polytope's vertices, given like the centres (default: the simplex).
        sigma: The radius asked for, which lp needs.
        method: enumerate finds them all, on the simplex; lp gives the quick hint of one linear program.
        normalize: Rescale distributions that do not sum to 1.
        encoding: The encoding of text files (default: UTF-8).
        threads: Use at most this many threads (default: all cores).
    """
    return answer(Neighbours, prepare("geometry neighbours", ["centres"], locals()))


def sides(
    vertices: DistributionsLike,
    *,
    normalize: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> Sides:
    """Find the sides of a polytope from its vertices.

    Args:
        vertices: One vertex in each row, or a path.
        normalize: Rescale distributions that do not sum to 1.
        encoding: The encoding of text files (default: UTF-8).
        threads: Use at most this many threads (default: all cores).
    """
    return answer(Sides, prepare("geometry sides", ["vertices"], locals()))


def count(
    pairs: int,
    sigma: float,
    *,
    output: Path | None = None,
    report: Path | None = None,
    threads: int | None = None,
) -> Count:
    """Bound how many centres cover the simplex.

    Args:
        pairs: The simplex's number of coordinates.
        sigma: The radius asked for.
        output: Also save the centres of the best construction here.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    return answer(Count, prepare("geometry count", [], locals()))
