"""The commands that make logs and estimate from them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from ._calls import answer
from ._covers import prepare_after, prepare_with_cover, setting_of
from ._experience import Estimate, Sample
from ._sources import Path
from ._types import ModelLike, PoliciesLike, StartLike, TableLike, takes_model


@takes_model
def sample(
    model: ModelLike,
    policies: PoliciesLike,
    *,
    episodes: int,
    horizon: int | None = None,
    seed: int = 0,
    output: Path | None = None,
    threads: int | None = None,
    discount: float | None = None,
    start: StartLike | None = None,
    minimize: bool = False,
    terminal: str | Sequence[Any] | None = None,
    normalize: bool = False,
    rewards: TableLike | ArrayLike | None = None,
    outcome: str | int | None = None,
    arrays: Mapping[str, str] | None = None,
    layout: Literal["ass", "sas"] | None = None,
    encoding: str | None = None,
) -> Sample:
    """Log episodes from a model under one or more policies.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        policies: Arrays, a table, an earlier result, a path or "uniform".
        episodes: The number of episodes in all. The policies take turns.
        horizon: Cut episodes off after this many steps (default: where the discount leaves less than 1e-6 of their
            value).
        seed: The seed of the random numbers.
        output: Also save the log here.
        threads: Use at most this many threads (default: all cores).
    """
    call = prepare_with_cover("sample", ["model", "policies"], dict(locals()))
    call.flags.setdefault("output", [os.devnull])
    log = answer(Sample, call)
    log._setting = setting_of(call)
    return log


@takes_model
def estimate(
    log: TableLike | Sample,
    policies: PoliciesLike | None = None,
    *,
    method: str = "auto",
    model: ModelLike | None = None,
    logged_by: PoliciesLike | None = None,
    confidence: float = 0.95,
    horizon: int | None = None,
    baseline: str | None = None,
    reward_range: tuple[float, float] | None = None,
    columns: Mapping[str, str] | None = None,
    report: Path | None = None,
    threads: int | None = None,
    discount: float | None = None,
    start: StartLike | None = None,
    minimize: bool = False,
    terminal: str | Sequence[Any] | None = None,
    normalize: bool = False,
    rewards: TableLike | ArrayLike | None = None,
    outcome: str | int | None = None,
    arrays: Mapping[str, str] | None = None,
    layout: Literal["ass", "sas"] | None = None,
    encoding: str | None = None,
) -> Estimate:
    """Estimate from a log what policies would have earned, with confidence intervals.

    Args:
        log: A table, a path, or the result of sample.
        policies: The policies to judge (default: the log's target_probability column).
        method: auto, trajectory, per-decision, self-normalised, self-normalised-per-decision, doubly-robust or
            occupancy.
        model: The dynamics. Its rewards are never used.
        logged_by: The policies that wrote the log. With model, it allows occupancy weights.
        confidence: The confidence of each interval.
        horizon: Count only this many steps of each episode.
        baseline: The name of the policy with which the others are compared (default: the first).
        reward_range: The least and most that one step could pay (default: as in the log).
        columns: The log's own headings, as in {"action": "item_id"}.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    arguments = dict(locals())
    earlier = None if model is None else log  # With no model a start means nothing, and the log holds its discount.
    return answer(Estimate, prepare_after("sample", earlier, "estimate", ["log", "policies"], arguments))
