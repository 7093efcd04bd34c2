"""The commands that improve and learn policies."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, Literal

from numpy.typing import ArrayLike

from ._calls import answer, prepare, want_policies
from ._cluster import split_runs
from ._experience import BanditPlay, Improvement, Learning
from ._sources import Path
from ._types import Duration, ModelLike, PoliciesLike, StartLike, TableLike, takes_model


@takes_model
def improve(
    model: ModelLike,
    *,
    method: Literal["cpi", "api"] = "cpi",
    from_: PoliciesLike = "uniform",
    class_: PoliciesLike | None = None,
    features: TableLike | ArrayLike | None = None,
    restart: PoliciesLike | None = None,
    step: str | float = "auto",
    epsilon: float | None = None,
    updates: int | None = None,
    samples: int | None = None,
    estimator: Literal["lstd", "rollouts"] | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    time: Duration | None = None,
    output: Path | None = None,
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
) -> Improvement:
    """Improve a policy without stepping back.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        method: Conservative or approximate policy iteration.
        from_: The policy to improve.
        class_: Move only towards these policies (default: all).
        features: Move only towards policies that are greedy in these: a table, [state, feature] or [state, action,
            feature].
        restart: Weigh states by where these policies go, or "reach" (default: by the start).
        step: CPI's step rule: auto, line, lecture, pirotta, or a fixed step.
        epsilon: Stop at this advantage (default: scaled to the rewards).
        updates: Make at most this many updates (default: 100000, or up to 50 with samples).
        samples: Estimate advantages from this many simulator steps in all (default: exact).
        estimator: How samples become advantages (default: lstd).
        confidence: The level at which a sampled step counts as safe.
        seed: The seed of the random numbers.
        time: Stop after this many seconds, with the best result so far (default: 60).
        output: Also save the policy here.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    call = prepare("improve", ["model"], locals())
    want_policies(call, "output", "policies")
    return answer(Improvement, call)


@takes_model
def learn(
    model: ModelLike,
    *,
    method: str | Sequence[str] = "q-learning",
    steps: float | None = None,
    episodes: int | None = None,
    horizon: int | None = None,
    step_size: float | None = None,
    epsilon: float | None = None,
    policy: PoliciesLike | None = None,
    features: TableLike | ArrayLike | None = None,
    hidden: int | None = None,
    kl: float | None = None,
    stochastic: bool = False,
    runs: int = 1,
    executor: Executor | None = None,
    seed: int = 0,
    time: Duration | None = None,
    output: Path | None = None,
    curve: Path | None = None,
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
) -> Learning:
    """Run textbook learners on a model, and score what they learn exactly.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        method: One method or several, such as sarsa, td or reinforce; `polycover learn --help` lists them.
        steps: Steps in each run (default: a million, or 1000 exact gradient steps).
        episodes: Stop each run after this many episodes.
        horizon: Cut episodes off after this many steps. The rest is estimated, not taken as 0.
        step_size: A constant step size (default: a schedule).
        epsilon: A constant chance of a random action (default: falling to 0).
        policy: The policy whose values are predicted.
        features: Learn a function of these: "one-hot", "aggregate:GROUPS", "tiles:TILINGS:SIDE", a table, [state,
            feature] or [state, action, feature].
        hidden: Make the function a neural network with this many hidden units.
        kl: The weight of policy-gradient's KL regulariser.
        stochastic: Score and return a gradient method's softmax policy, not its greedy one.
        runs: Independent runs. Several give a mean with a 95% band.
        executor: Where to make the runs. The result is the same as without it.
        seed: The seed of the random numbers.
        time: Stop after this many seconds, with the best result so far.
        output: Also save the first run's policy or, for a prediction, its values here.
        curve: Also save the mean learning curves here.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    call = prepare("learn", ["model"], locals() | {"executor": None})
    return answer(Learning, call, partial(split_runs, executor, runs))


@takes_model
def bandit(
    arms: PoliciesLike,
    *,
    model: ModelLike | None = None,
    method: str | Sequence[str] = "ucb",
    steps: float = 1000,
    epsilon: float | None = None,
    bonus: float = 2,
    deviation: float | None = None,
    runs: int = 1,
    executor: Executor | None = None,
    seed: int = 0,
    time: Duration | None = None,
    curve: Path | None = None,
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
) -> BanditPlay:
    """Play a multi-armed bandit, and measure the regret.

    Args:
        arms: The chances of Bernoulli arms, "gaussian:MEAN,…" or "testbed:ARMS"; with model, policies.
        model: The model in which each pull plays one episode of a policy.
        method: One or several of greedy, epsilon-greedy, ucb and thompson.
        steps: Pulls in each run.
        epsilon: The chance of a random arm in epsilon-greedy (default: 0.1).
        bonus: The weight of UCB's bonus.
        deviation: The standard deviation of gaussian arms (default: 1).
        runs: Independent runs. Several give a mean with a 95% band.
        executor: Where to make the runs. The result is the same as without it.
        seed: The seed of the random numbers.
        time: Stop after this many seconds, with the best result so far.
        curve: Also save the mean learning curves here.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    call = prepare("bandit", ["arms"], locals() | {"executor": None})
    return answer(BanditPlay, call, partial(split_runs, executor, runs))
