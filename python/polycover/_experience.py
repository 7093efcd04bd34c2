"""The results of the commands that work from experience: logs, estimates, improvement and learning."""

from functools import cached_property
from typing import Any

import numpy as np

from ._answers import Interval, Seconds
from ._archive import Array, Member, texts
from ._errors import InputError
from ._records import ModelResult, PolicyArrays, Record, Result, data_frame
from ._sources import Source

_LOG_COLUMNS = ("episode", "step", "policy", "state", "action", "reward", "next_state", "terminated", "propensity")
_LABELS = {"policy": "policy", "state": "state", "action": "action", "next_state": "state"}


class Sample(ModelResult):
    """A log of episodes."""

    episodes: int
    steps: int
    cut_off: int
    horizon: int
    policies: int
    output: str | None
    # The discount and start that were given, for estimate.
    _setting: dict[str, Any]

    def _column(self, name: str) -> Array:
        column = self._array(f"log_{name}")
        return np.where(self._array("log_action") < 0, np.nan, column) if name == "propensity" else column

    @cached_property
    def columns(self) -> dict[str, Array]:
        """The log, as an array for each column. An episode that begins at its end has one row, with no action."""
        columns = {name: self._column(name) for name in _LOG_COLUMNS}
        for name, kind in _LABELS.items():
            labels = self._array(f"{kind}_labels")
            labels = labels if kind == "policy" else self._labelled(kind, labels)
            columns[name] = (np.append(labels, np.array([None])) if (columns[name] < 0).any() else labels)[
                columns[name]
            ]
        return dict(zip(self._headings(), columns.values(), strict=True))

    @cached_property
    def log(self) -> Any:
        """The log, as a pandas DataFrame."""
        return data_frame(self.columns)

    def _headings(self) -> list[str]:
        return ["cost" if name == "reward" and self._array("minimize") else name for name in _LOG_COLUMNS]

    def _log_source(self, with_discount: bool) -> Source:
        members: dict[str, Member] = {"headings": texts(self._headings())}
        for index, name in enumerate(_LOG_COLUMNS):
            members[str(index)] = self._column(name)
            if name in _LABELS:
                members[f"labels{index}"] = self._array(f"{_LABELS[name]}_labels")
        if with_discount and "discount" in self._reply.arrays:
            members["settings"] = texts([f"# discount: {self._array('discount')}"])
        return Source(members, is_table=True)


class _Estimated(Record):
    estimate: float
    interval: Interval
    standard_error: float
    cannot_tell: str | None


class PolicyEstimate(_Estimated):
    """One policy's estimated value, with a confidence interval."""

    name: str
    effective_samples: float
    largest_weight: float


class Difference(_Estimated):
    """A policy's estimated lead over the baseline."""

    policy: str
    baseline: str


class Estimate(Result, PolicyEstimate):
    """Estimates from a log. The first policy's are repeated at the top level."""

    method: str
    confidence: float
    discount: float
    horizon: int | None
    episodes: int
    steps: int
    policies: list[PolicyEstimate]
    differences: list[Difference]
    seconds: Seconds


class Iteration(Record):
    """One policy on the way, and the step that was taken from it."""

    start_value: float
    restart_value: float
    error_bound: float
    advantage: float
    step: float
    promised_gain: float
    samples: int
    confidence: float | None


class Improvement(ModelResult):
    """An improved policy, and how it was reached."""

    method: str
    start_value: float
    error_bound: float
    optimum: float
    gap: float
    updates: int
    samples: int
    cycle_length: int
    epsilon: float
    advantage: float
    class_error: float
    c_star: float
    c: float
    gap_bound: float
    history: list[Iteration]
    seconds: Seconds

    @cached_property
    def policy(self) -> Array:
        """[state, action]: the probabilities."""
        return np.asarray(self._by_pair("policies")[0])

    def _policy_arrays(self) -> PolicyArrays:
        return self._named(self._by_pair("policies"), [str(self._array("policies_names")[0])])


class Band(Interval):
    """A mean over runs, with its 95% confidence interval, which is infinite for one run."""

    mean: float


class LearnSeconds(Record):
    """How long the learning took; over an executor, the sum of the workers' times."""

    learn: float


class LearnedMethod(Record):
    """What one method learned, over all runs."""

    method: str
    steps: int
    episodes: int
    start_value: Band
    start_values: list[float]
    stochastic_value: Band | None
    estimate: Band | None
    rms_error: Band | None
    curve: list[Band]


class Learning(ModelResult):
    """What was learned. start_value and the arrays are for the first run of the first method."""

    steps: int
    runs: int
    start_value: float
    error_bound: float
    optimal_value: float
    methods: list[LearnedMethod]
    seconds: LearnSeconds

    @cached_property
    def policy(self) -> Array:
        """[state]: the position of the greedy action; or with stochastic, [state, action]: the probabilities."""
        stack = self._by_pair("policies") if "policies" in self._reply.arrays else self._array("choices")
        return np.asarray(stack[0])

    @property
    def values(self) -> Array:
        """[state]: the exact values of the policy that was learned or predicted."""
        return np.asarray(self._array("values")[0])

    @property
    def estimates(self) -> Array:
        """[state]: the values that a prediction learned."""
        return np.asarray(self._array("estimates")[0])

    def _policy_arrays(self) -> PolicyArrays:
        if not hasattr(self, "policy"):
            raise InputError("a prediction, or learning on continuous states, gives no policy to pass on")
        return self._named(self.policy if self.policy.ndim == 1 else self.policy[None], ["learned"])


class Arm(Record):
    """An arm and its true mean."""

    name: str
    mean: float


class BanditMethod(Record):
    """How one method played, over all runs."""

    method: str
    regret: Band
    pulls: list[float] | None
    curve: list[Band]
    regret_curve: list[Band]
    best_curve: list[Band]


class BanditPlay(Result):
    """The regret of each method."""

    steps: int
    runs: int
    best_mean: Band
    arms: list[Arm] | None
    methods: list[BanditMethod]
    seconds: LearnSeconds
