import inspect
import json
import keyword
import math
import os
import pathlib
import pickle
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from conftest import MACHINE, ROOT, optimal_q, policy_values, random_model
from scipy import sparse

import polycover
from polycover._process import BINARY

P, R = random_model()
MODEL = polycover.Model(P, R, discount=0.9, start=0)
CENTRES = [[0.39, 0.61], [0.94, 0.06], [0.06, 0.94], [0.76, 0.24]]


def command(*arguments):
    return subprocess.run([BINARY, *arguments], capture_output=True, text=True, check=False).stdout


def test_every_command_and_flag_has_a_counterpart():
    listed = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", command("--help").split("Commands:")[1], re.MULTILINE)
    assert {"solve", "geometry count"} <= set(listed)
    for words in map(str.split, listed):
        function = getattr(polycover.geometry if len(words) > 1 else polycover, words[-1])
        parameters = inspect.signature(function).parameters
        flags = set(re.findall(r"^ {2,6}(?:-\w, )?--([a-z-]+)", command(*words, "--help"), re.MULTILINE))
        assert "threads" in flags
        names = {flag.replace("-", "_") + "_" * keyword.iskeyword(flag) for flag in flags}
        assert names - {"help", "json", "quiet", "version"} - set(parameters) <= {"threads" * (words == ["models"])}
        assert [name for name in parameters if f"    {name}: " not in function.__doc__] == []
    assert command("--version").strip() == polycover.__version__


CALLS = {
    "solve": lambda: polycover.solve(MACHINE),
    "evaluate": lambda: polycover.evaluate(MACHINE, "uniform"),
    "compress": lambda: polycover.compress(MACHINE, policies=2),
    "class": lambda: polycover.compress(MODEL, k=1, class_=[np.full((7, 3), 1 / 3), np.zeros(7, int)]),
    "check": lambda: polycover.check(MACHINE, "uniform"),
    "verify": lambda: polycover.verify(MACHINE, polycover.compress(MACHINE, k=1)),
    "inspect": lambda: polycover.inspect(MACHINE),
    "models": polycover.models,
    "sample": lambda: polycover.sample(MACHINE, "uniform", episodes=3),
    "estimate": lambda: polycover.estimate(polycover.sample(MACHINE, "uniform", episodes=30), "uniform"),
    "improve": lambda: polycover.improve(MACHINE),
    "learn": lambda: polycover.learn(MACHINE, steps=1e3),
    "bandit": lambda: polycover.bandit([0.2, 0.7]),
    "geometry check": lambda: polycover.geometry.check(CENTRES, sigma=1.25),
    "neighbours": lambda: polycover.geometry.neighbours(CENTRES),
    "sides": lambda: polycover.geometry.sides(np.eye(3) * 0.7 + 0.1),
    "count": lambda: polycover.geometry.count(pairs=4, sigma=2),
}


def undeclared(value):
    if isinstance(value, list):
        return [name for item in value for name in undeclared(item)]
    if not isinstance(value, polycover.Record):
        return []
    declared = {name for kind in type(value).__mro__ for name in getattr(kind, "__annotations__", ())}
    return [
        name
        for field in value._fields
        for name in undeclared(getattr(value, field)) + [field] * (field not in declared)
    ]


@pytest.mark.parametrize("in_notebook", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_results_are_typed_shown_and_pickled(name, in_notebook, monkeypatch):
    if in_notebook:
        monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1)))
    result = CALLS[name]()
    assert undeclared(result) == []
    assert pickle.loads(pickle.dumps(result)) == result
    assert "stopped=" in repr(result)
    view = result._repr_html_()
    assert ('<iframe sandbox=""' in view) == (in_notebook and name not in ("models", "sample", "sides", "neighbours"))
    assert not re.search(r"polycover-\w{8}[/\\]|--hand-", repr(result) + view)
    assert os.listdir() == []


def test_fields_are_those_of_the_command():
    found, printed = (
        polycover.compress(MACHINE, sigma=3),
        json.loads(command("compress", MACHINE, "--sigma=3", "--json")),
    )
    for name in printed.keys() - {"seconds", "policies_csv"}:
        assert found.to_dict()[name] == printed[name]


def test_markup_stays_text():
    view = polycover.evaluate(MODEL, {"<script>": np.zeros(7, int)})._repr_html_()
    assert "&lt;script&gt;" in view and "<script>" not in view


def test_policies_in_every_form():
    mixed, choices = np.random.default_rng(0).dirichlet(np.ones(3), 7), np.arange(7) % 3
    both = [policy_values(P, R, 0.9, mixed), policy_values(P, R, 0.9, np.eye(3)[choices])]
    by_state = dict(enumerate(choices))
    for given, values in [
        (mixed, both[:1]),
        (list(mixed), both[:1]),
        (choices.astype(float), both[1:]),
        (by_state, both[1:]),
        ({"state": range(7), "action": choices}, both[1:]),
        ([mixed, choices], both),
        (np.stack([mixed, np.eye(3)[choices]]), both),
        (np.stack([choices, choices]), both[1:] * 2),
        ({"a": mixed.astype("f4"), "b": choices}, both),
    ]:
        np.testing.assert_allclose(polycover.evaluate(MODEL, given).values, values, atol=1e-4)
    with pytest.raises(polycover.InputError, match=r"sum to 0\.5"):
        polycover.evaluate(MODEL, mixed / 2)


def test_policies_by_name():
    model = polycover.Model(P, R, discount=0.9, state_names=list("abcdefg"), action_names=["x", "y", "z"])
    best = polycover.solve(model)
    wide = pd.DataFrame(np.eye(3)[best.policy], best.state_names, best.action_names).iloc[::-1, ::-1]
    for policy in (wide, best.action_names[best.policy], wide.idxmax(axis=1)):
        np.testing.assert_allclose(polycover.evaluate(model, policy).values[0], best.values, atol=1e-5)


def test_a_log_of_clicks():
    log = pd.DataFrame({"item": [0, 1] * 40, "click": [True, False] * 40, "propensity": 0.5})
    found = polycover.estimate(log, [0.2, 0.8], columns={"action": "item", "reward": "click"}, reward_range=(-1, 1))
    assert found.estimate == pytest.approx(0.2)


def test_occupancy_and_advantages():
    found, q = polycover.solve(MODEL), optimal_q(P, R, 0.9)
    chain = P[found.policy, np.arange(7)]
    visits = 0.1 * np.linalg.solve(np.eye(7) - 0.9 * chain.T, np.eye(7)[0])
    np.testing.assert_allclose(found.occupancy, visits[:, None] * np.eye(3)[found.policy], atol=1e-8)
    np.testing.assert_allclose(found.advantages, q - q.max(axis=1, keepdims=True), atol=1e-5)


def test_a_horizon_keeps_its_steps(lake):
    found = polycover.solve(lake, horizon=20)
    assert found.policy.shape == (20, 16)
    for policy in (found, found.policy_table()):
        assert polycover.evaluate(lake, policy).start_value == pytest.approx(found.start_value)
    with pytest.raises(polycover.InputError, match="change with the step"):
        polycover.check(lake, found, discount=0.9)
    with pytest.raises(polycover.InputError, match="one for each step"):
        polycover.evaluate(lake, found.policy, horizon=20)


def test_a_large_model_finds_q_on_first_use():
    states = 30_000
    steps = [sparse.eye(states, format="csr")[np.roll(np.arange(states), shift)] for shift in (1, -1)]
    rewards = np.random.default_rng(0).random((states, 2))
    found, stale, at_once = (polycover.solve((steps, rewards, 0.5), values=now) for now in (False, False, True))
    (swept,) = polycover.sweep(polycover.solve, (steps, rewards), {"discount": [0.5]})
    q = rewards + 0.5 * np.column_stack([step @ found.values for step in steps])
    for result in (pickle.loads(pickle.dumps(found)), swept):
        np.testing.assert_allclose(result.q, q)
    rewards[0, 1 - found.policy[0]] -= 1
    np.testing.assert_allclose(at_once.q, q)
    with pytest.raises(polycover.InputError, match="has changed"):
        _ = stale.q


def test_one_result_is_the_next_input(lake):
    cover = polycover.compress(lake, discount=0.9, k=2)
    assert cover.cover.shape == (2, 16, 4) and cover.witness.shape == (16, 4)
    assert polycover.verify(lake, cover).radius.upper == pytest.approx(cover.radius.upper)
    assert polycover.verify(lake, cover.cover, cover.proof, discount=0.9).accepted
    checked = polycover.check(lake, cover, sigma=cover.radius.upper * 1.2, proof=True)
    assert polycover.verify(lake, cover, checked).accepted
    best = polycover.solve(lake, discount=0.9)
    log = polycover.sample(lake, cover, episodes=4000)
    assert len(log.log) == log.steps and log.log.episode.max() == 3999
    estimates = [polycover.estimate(own, best, model=lake, logged_by=cover, discount=0.9) for own in (log, log.log)]
    assert estimates[0].interval == estimates[1].interval
    assert estimates[0].interval.lower <= best.start_value <= estimates[0].interval.upper
    bare = [polycover.estimate(log, own).estimate for own in (best, best.policy, np.eye(4)[best.policy])]
    assert bare[0] == bare[1] == bare[2]
    learned = polycover.learn(lake, discount=0.9, steps=2000)
    assert polycover.evaluate(lake, learned, discount=0.9).start_value == pytest.approx(learned.start_value, abs=1e-6)
    better = polycover.improve(lake, discount=0.9, from_=learned)
    assert better.history[0].start_value == pytest.approx(learned.start_value, abs=1e-6)
    assert polycover.evaluate(lake, better, discount=0.9).start_value == pytest.approx(better.start_value, abs=1e-6)
    assert [arm.name for arm in polycover.bandit(cover, model=lake, discount=0.9).arms] == cover.policy_names
    assert os.listdir() == []


def test_features_as_arrays():
    states = polycover.inspect(MACHINE).states
    fitted = polycover.learn(MACHINE, method="fit", policy="uniform", features=np.eye(states))
    np.testing.assert_allclose(fitted.estimates, fitted.values, rtol=1e-4)
    found = polycover.improve(MODEL, features=np.eye(21).reshape(7, 3, 21))
    assert found.start_value == pytest.approx(optimal_q(P, R, 0.9)[0].max(), abs=0.1)


def test_saved_files():
    cover = polycover.compress(MACHINE, k=2, output="-c.csv", proof="p.gz", report=pathlib.Path("r.html"))
    assert sorted(os.listdir()) == ["-c.csv", "p.gz", "r.html"]
    assert polycover.verify(MACHINE, "-c.csv", "p.gz").accepted and polycover.verify(MACHINE, cover).accepted
    polycover.convert(MODEL, "m.npz")
    with np.load("m.npz") as arrays:
        assert polycover.solve(arrays).start_value == polycover.solve("m.npz").start_value
    with pytest.raises(polycover.InputError, match="also an input"):
        polycover.solve("m.npz", output="m.npz")
    count = polycover.geometry.count(pairs=3, sigma=2)
    assert polycover.geometry.check(count.centres, sigma=2.0001).status == "covered"


def test_no_and_open_are_answers():
    missed = polycover.check(MODEL, np.zeros(7, int), sigma=2)
    assert (missed.status, missed.exit_status, missed.radius.lower) == ("uncovered", 3, math.inf)
    rejected = polycover.verify(MODEL, "uniform", b"not a proof")
    assert (rejected.accepted, rejected.exit_status, rejected.radius.upper) == (False, 3, math.inf)
    assert polycover.solve(MODEL, tolerance=1e-300).exit_status == 4
    band = polycover.learn(MODEL, steps=100).methods[0].start_value
    assert (band.lower, band.upper) == (-math.inf, math.inf)


def test_messages_name_keywords():
    with pytest.raises(polycover.InputError, match=r"such as discount=0\.95\.$"):
        polycover.solve((P, R))
    with pytest.raises(polycover.UsageError, match="give either sigma=X, the radius to reach, or k=K"):
        polycover.compress(MODEL)
    with pytest.raises(polycover.InputError, match='the start "--sigma" is not a state'):
        polycover.solve(MODEL, start="--sigma")


def test_import_needs_only_numpy():
    code = "import sys, polycover; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy", "gymnasium", "IPython"} & set(loaded)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_docs(page):
    """Run a page's python blocks as one script. A block that begins "# On a" needs a cluster, and is only compiled."""
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    for block in blocks:
        compile(block, page.name, "exec")
    if blocks:
        shutil.copytree(ROOT / "examples", "examples")
        script = "\n".join(block for block in blocks if not block.startswith("# On a"))
        pathlib.Path("page.py").write_text(script, encoding="utf-8")
        subprocess.run([sys.executable, "page.py"], check=True)


def test_a_sampled_log_of_costs_ranks_the_cheaper_policy_first():
    P, costs = np.ones((2, 1, 1)), np.array([[1.0, 5.0]])
    log = polycover.sample((P, costs, 0.5), "uniform", episodes=500, horizon=1, start=0, minimize=True)
    for given in (log, log.log):
        polycover.estimate(given, {"dear": np.array([1]), "cheap": np.array([0])}, horizon=1, report="page.html")
        assert "Policy cheap has an estimated cost" in pathlib.Path("page.html").read_text(encoding="utf-8")


def test_bandit_policies_as_rows_of_probabilities():
    log = {"action": [0, 1, 2] * 100, "reward": [0.0, 1.0, 4.0] * 100, "propensity": [1 / 3] * 300}
    assert polycover.estimate(log, [0.0, 0.0, 1.0]).estimate == pytest.approx(4)
    both = polycover.estimate(log, {"mixed": [0.5, 0.25, 0.25], "sure": [0.0, 1.0, 0.0]}).policies
    assert {policy.name: policy.estimate for policy in both} == pytest.approx({"mixed": 1.25, "sure": 1})


def test_a_word_among_policies_is_explained():
    with pytest.raises(polycover.InputError, match="'uniform' cannot go beside other policies"):
        polycover.evaluate(MACHINE, [polycover.solve(MACHINE), "uniform"])


def test_estimate_takes_the_setting_of_its_sample(lake):
    cover = polycover.compress(lake, discount=0.8, start=14, k=1)
    log = polycover.sample(lake, cover, episodes=2000)
    found = polycover.estimate(log, "uniform", model=lake, logged_by=cover)
    exact = polycover.evaluate(lake, "uniform", discount=0.8, start=14).start_value
    assert found.discount == 0.8 and found.interval.lower < exact < found.interval.upper
    assert "took the discount and the start that sample was given" in found.notes
    assert polycover.estimate(log, "uniform", model=lake, logged_by=cover, discount=0.5).discount == 0.5
