"""Times SCIP on one covering problem, read as JSON from standard input, and prints JSON."""

import json
import sys
import time

from pyscipopt import Model, quicksum


def main() -> None:
    problem = json.load(sys.stdin)
    model = Model()
    model.hideOutput()
    model.setParam("limits/gap", 0.01)
    model.setParam("limits/time", problem["seconds"])
    # x is each occupancy over its exact bound, and each flow row has a largest entry of 1.
    x = [model.addVar(lb=0, ub=1) for _ in problem["weights"][0]]
    radius = model.addVar(lb=0)
    for row, right in zip(problem["rows"], problem["right"], strict=True):
        largest = max(abs(entry) for entry in row)
        model.addCons(quicksum(entry / largest * x[i] for i, entry in enumerate(row) if entry) == right / largest)
    for weights in problem["weights"]:
        model.addCons(quicksum(weight * x[i] * x[i] for i, weight in enumerate(weights)) >= radius)
    model.setObjective(radius, "maximize")
    began = time.perf_counter()
    model.optimize()
    seconds = time.perf_counter() - began
    finished = model.getStatus() in ("optimal", "gaplimit")
    print(json.dumps({"seconds": seconds, "finished": finished, "lower": model.getPrimalbound()}))


if __name__ == "__main__":
    main()
