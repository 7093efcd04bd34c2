package builtin

import (
	"fmt"
	"slices"

	"github.com/polycover/polycover/mdp"
)

func garnet() Definition {
	return Definition{
		Name: "garnet", Aliases: []string{"random"}, Discount: 0.95,
		Summary: "Each pair has distinct random successors, random probabilities and a uniform reward.",
		Parameters: []Parameter{
			count("states", 30, 1, "number of states"),
			count("actions", 3, 1, "number of actions"),
			count("successors", 3, 1, "next states of each pair"),
			seed,
		},
		plan: func(v values) plan {
			states, successors := v.whole("states"), v.whole("successors")
			if successors > states {
				return plan{err: fmt.Errorf("successors (%d) must not exceed states (%d)", successors, states)}
			}
			return plan{states: states, actions: mdp.Numbered(v.whole("actions")), outcomes: successors, prepare: func() (rule, int) {
				random := v.random()
				deck, _ := numbering(states, false, random)
				next, cuts := make([]int32, successors), make([]float64, successors)
				return func(_, _ int, add func(mdp.Outcome)) {
					for i := range next { // Part of a shuffle draws without repeats.
						j := i + random.IntN(states-i)
						deck[i], deck[j] = deck[j], deck[i]
						next[i], cuts[i] = deck[i], random.Float64()
					}
					cuts[0] = 1
					slices.Sort(next)
					slices.Sort(cuts)
					reward, before := random.Float64(), 0.0
					for i, cut := range cuts {
						add(mdp.Outcome{Next: int(next[i]), Probability: cut - before, Reward: reward})
						before = cut
					}
				}, 0
			}}
		},
	}
}
