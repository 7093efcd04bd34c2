"""The results of the commands that give values, covers and policies."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ._archive import Array
from ._errors import InputError
from ._process import Call, run
from ._records import ModelResult, PolicyArrays, Record, Result, unpacked


class Interval(Record):
    """Two bounds."""

    lower: float
    upper: float


class Seconds(Record):
    """How long the reading and the work took."""

    read: float
    work: float


class SolveSeconds(Record):
    """How long the reading and the solving took."""

    read: float
    solve: float


class _Valued(ModelResult):
    """Q, advantages and occupancies cost more than values do, so a large model's are found on first use."""

    seconds: SolveSeconds
    _again: Call | None = None

    def _pairs(self, name: str, unavailable: float) -> Array:
        own = self._reply
        if name not in own.arrays and self._again is not None:
            again = run(self._again)
            same = all(again.fields.get(key) == own.fields.get(key) for key in ("start_value", "policies"))
            if not (same and np.array_equal(again.arrays["checksums"], own.arrays["checksums"])):
                raise InputError(f"the input has changed since this result; values=True finds {name} at once")
            own.arrays, self._again = again.arrays | own.arrays, None
        return self._by_pair(name, unavailable)


class Solution(_Valued):
    """The optimal policy and its values. Arrays are in the order of state_names and action_names."""

    start_value: float
    error_bound: float
    value_range: Interval
    states: int
    iterations: int
    _has_steps = False

    @property
    def values(self) -> Array:
        """[state]: the optimal values; with a horizon, at the first step."""
        values: Array = self._array("values")[0]
        return values

    @property
    def policy(self) -> Array:
        """[state], or with a horizon [step, state]: the position of the best action, or -1 where there is none."""
        choices = self._array("choices")
        return choices if self._has_steps else choices.reshape(-1)

    @cached_property
    def q(self) -> Array:
        """[state, action]: Q. An unavailable action has -inf, or inf if the rewards are costs."""
        return np.asarray(self._pairs("q", self._reply.endless_loss)[0])

    @cached_property
    def advantages(self) -> Array:
        """[state, action]: Q less the state's value."""
        return np.asarray(self._pairs("advantages", self._reply.endless_loss)[0])

    @cached_property
    def occupancy(self) -> Array:
        """[state, action]: the share of its discounted time that the policy spends on each pair."""
        return np.asarray(self._pairs("occupancy", 0)[0])

    def _policy_arrays(self) -> PolicyArrays:
        return self._named(self.policy, ["optimal"], self._has_steps)


class PolicyValue(Record):
    """One policy's value from the start."""

    name: str
    start_value: float
    error_bound: float


class Evaluation(_Valued):
    """The values of given policies. The first axis of each array is the policy."""

    policies: list[PolicyValue]

    @property
    def start_value(self) -> float:
        """The first policy's value from the start."""
        return self.policies[0].start_value

    @property
    def error_bound(self) -> float:
        """The largest of the policies' error bounds."""
        return max(policy.error_bound for policy in self.policies)

    @property
    def values(self) -> Array:
        """[policy, state]: the values."""
        return self._array("values")

    @cached_property
    def q(self) -> Array:
        """[policy, state, action]: Q. An unavailable action has -inf, or inf if the rewards are costs."""
        return self._pairs("q", self._reply.endless_loss)

    @cached_property
    def advantages(self) -> Array:
        """[policy, state, action]: Q less the state's value."""
        return self._pairs("advantages", self._reply.endless_loss)

    @cached_property
    def occupancy(self) -> Array:
        """[policy, state, action]: the share of its discounted time that a policy spends on each pair."""
        return self._pairs("occupancy", 0)


class Verdict(Result):
    """What every answer about a cover has. With sigma, status is "covered", "uncovered" or "undecided"."""

    pairs: int
    policies: int
    sigma: float | None
    status: str | None
    seconds: Seconds


class _Measured(Verdict, ModelResult):
    radius: Interval
    proof_file: str | None
    witness_file: str | None

    @cached_property
    def witness(self) -> Array:
        """[state, action]: the probabilities of the worst-covered policy that was found."""
        return np.asarray(self._by_pair("witness")[0])

    @property
    def proof(self) -> bytes | None:
        """The proof of radius.upper, as verify reads it, or None if there is none."""
        return unpacked(self._reply.files["proof"]) if "proof" in self._reply.files else None


class Rung(Record):
    """The radius that was proved with some number of policies."""

    policies: int
    upper: float


class PSCA(Record):
    """PSCA's own estimates, which are not bounds."""

    game_value: float
    linear_bound: float
    equilibrium: bool


class Cover(_Measured):
    """A few policies, and their proved radius. policies is their number, and cover their probabilities."""

    uniform_radius_lower: float | None
    best_single_radius_lower: float | None
    policies_needed_lower: int | None
    radius_by_policies: list[Rung] | None
    psca: PSCA | None
    policies_file: str | None
    class_: int | None
    members: list[str] | None
    farthest_policy: str | None
    seed: int
    # The discount and start that were given, for the calls that take this result.
    _setting: dict[str, Any]

    @cached_property
    def cover(self) -> Array:
        """[policy, state, action]: the probabilities."""
        return self._by_pair("policies")

    @property
    def policy_names(self) -> list[str]:
        """The policy at each position of cover."""
        return [str(name) for name in self._array("policies_names")]

    def _policy_arrays(self) -> PolicyArrays:
        return self._named(self._by_pair("policies"), self.policy_names)

    def _rank(self) -> tuple[bool, float, float]:
        """Order the covers of several starts, best first."""
        covered = self.status == "covered"
        return not covered, self.policies if covered else math.inf, self.radius.upper


class PairName(Record):
    """A state and an action."""

    state: str
    action: str


class MissedPairs(Record):
    """The pairs that a policy never takes."""

    policy: str
    count: int
    first: list[PairName]


class Exposure(PairName):
    """A pair that the witness takes far more often than the closest policy does."""

    witness_occupancy: float
    closest_occupancy: float
    share: float


class Check(_Measured):
    """The radius of given policies."""

    missed_pairs: list[MissedPairs]
    closest_policy: str | None
    exposed_pairs: list[Exposure]


class UpperBound(Record):
    """One bound."""

    upper: float


class Verification(Verdict):
    """Whether a proof holds, and what it proves."""

    accepted: bool
    reason: str | None
    radius: UpperBound


class Inspection(ModelResult):
    """What was read from a model, and the useful range of sigma."""

    states: int
    actions: int
    all_pairs: int
    transitions: int
    terminal_states: int
    episodes_end: bool
    discount: float | None
    start_states: int
    minimize: bool
    rewards: Interval | None
    pairs: int
    best_single_radius: Interval | None
    uniform_radius_lower: float | None


class Conversion(ModelResult):
    """The file that was written."""

    output: str
    states: int
    pairs: int
    transitions: int


class Parameter(Record):
    """A parameter of a built-in model."""

    name: str
    summary: str
    default: float
    min: float
    max: float
    whole: bool


class Definition(Record):
    """A built-in model."""

    name: str
    aliases: list[str]
    summary: str
    discount: float
    parameters: list[Parameter]


class Workload(Record):
    """A built-in model with the parameters that the benchmark gives it."""

    name: str
    description: str


class Catalogue(Result):
    """The built-in models."""

    models: list[Definition]
    workloads: list[Workload]
