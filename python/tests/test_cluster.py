import multiprocessing
import os
import pathlib
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from conftest import MACHINE
from distributed import Client, LocalCluster

import polycover


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request, tmp_path_factory):
    """Workers in other processes stay in a folder of their own, where the tests' relative paths lead nowhere."""
    folder = tmp_path_factory.mktemp("workers")
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), os.chdir, (folder,)) as pool:
            yield pool
    else:
        local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
        local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
            client.run(os.chdir, folder)
            yield client.get_executor()


@pytest.fixture
def model():
    return shutil.copy(MACHINE, "model.csv")


def untimed(result):
    return repr({name: value for name, value in result.to_dict().items() if name != "seconds" and "_file" not in name})


def test_starts(executor, model):
    each = [polycover.compress(model, k=3, seed=seed) for seed in (5, 6, 7)]
    best = min(each, key=lambda cover: cover.radius.upper)
    found = polycover.compress(model, k=3, seed=5, starts=3, executor=executor, output="c.csv.gz", proof="c.proof")
    assert (untimed(found), found.seed, found.proof) == (untimed(best), best.seed, best.proof)
    np.testing.assert_array_equal(found.cover, best.cover)
    assert polycover.verify(model, "c.csv.gz", "c.proof").accepted
    with pytest.raises(polycover.InputError, match="also an input"):
        polycover.compress(model, k=1, executor=executor, output=model)


def test_sweeps(executor, model, lake):
    found = polycover.sweep(polycover.compress, model, {"k": [1, 2], "discount": [0.5, 0.9]}, executor=executor)
    each = [polycover.compress(model, k=k, discount=discount) for k in (1, 2) for discount in (0.5, 0.9)]
    assert list(map(untimed, found)) == list(map(untimed, each))
    (solved,) = polycover.sweep(polycover.solve, lake, {"discount": np.array([0.99])}, executor=executor)
    assert round(solved.start_value, 6) == 0.542026
    with pytest.raises(polycover.InputError, match="from 0 to 1"):
        polycover.sweep(polycover.solve, model, {"discount": [0.5, 2]}, executor=executor)


@pytest.mark.parametrize(
    "arguments",
    [
        {"method": ["q-learning", "sarsa"]},
        {"method": "reinforce", "stochastic": True},
        {"method": "td", "policy": "uniform"},
    ],
)
def test_learning_runs(executor, model, arguments):
    here = polycover.learn(model, runs=5, steps=3000, seed=2, curve="here.csv", **arguments)
    there = polycover.learn(model, runs=5, steps=3000, seed=2, curve="there.csv", executor=executor, **arguments)
    assert untimed(there) == untimed(here)
    np.testing.assert_array_equal(there.values, here.values)
    assert pathlib.Path("there.csv").read_bytes() == pathlib.Path("here.csv").read_bytes()


def test_bandit_runs(executor):
    arguments = {"method": ["ucb", "thompson"], "runs": 70, "steps": 200}
    here = polycover.bandit("testbed", **arguments)
    assert untimed(polycover.bandit("testbed", executor=executor, **arguments)) == untimed(here)
