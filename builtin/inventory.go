package builtin

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

func inventory() Definition {
	return Definition{
		Name: "inventory", Aliases: []string{"stock"}, Discount: 0.95,
		Summary: "Order stock that fits the store, then meet a bell-shaped demand. The reward is the expected profit over 100.",
		Parameters: []Parameter{
			count("states", 30, 1, "levels of stock, from 0"),
			count("orders", 20, 1, "sizes of an order, from 0"),
			count("demands", 20, 1, "sizes of the demand, from 0"),
			{"mean", "where the demand peaks", 8, 0, 1e12, false},
			{"spread", "width of the demand's bell", 4, 0.1, 1e12, false},
			amount("price", 5, "earned for a unit sold"),
			amount("cost", 2, "paid for a unit ordered"),
			amount("holding", 0.05, "paid for a unit in stock once the order is in"),
			amount("setup", 50, "paid for any order"),
		},
		plan: func(v values) plan {
			if v["mean"] >= v["demands"] {
				return plan{err: errors.New("mean must be below demands")}
			}
			return plan{
				states: v.whole("states"), actions: mdp.Numbered(v.whole("orders")), outcomes: v.whole("demands"),
				prepare: func() (rule, int) { return inventoryRule(v), 0 },
			}
		},
	}
}

func inventoryRule(v values) rule {
	demand := make([]float64, v.whole("demands"))
	for d := range demand {
		z := (float64(d) - v["mean"]) / v["spread"]
		demand[d] = math.Exp(-z * z / 2)
	}
	floats.Scale(1/floats.Sum(demand), demand)
	atLeast := make([]float64, len(demand)+1)
	for d := len(demand) - 1; d >= 0; d-- {
		atLeast[d] = atLeast[d+1] + demand[d]
	}
	states, price, cost, holding, setup := v.whole("states"), v["price"], v["cost"], v["holding"], v["setup"]
	return func(stock, order int, add func(mdp.Outcome)) {
		level := stock + order
		if level >= states {
			return
		}
		most := min(level, len(demand)-1)
		sales := floats.Sum(atLeast[1 : most+1])
		reward := (price*sales - cost*float64(order) - holding*float64(level) - setup*float64(min(order, 1))) / 100
		add(mdp.Outcome{Next: level - most, Probability: atLeast[most], Reward: reward})
		for sold := most - 1; sold >= 0; sold-- {
			add(mdp.Outcome{Next: level - sold, Probability: demand[sold], Reward: reward})
		}
	}
}
