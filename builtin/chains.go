package builtin

import "github.com/polycover/polycover/mdp"

// from is the prepare of a model that needs no tables.
func from(start int, r rule) func() (rule, int) { return func() (rule, int) { return r, start } }

func riverSwim() Definition {
	return Definition{
		Name: "riverswim", Aliases: []string{"river"}, Discount: 0.95,
		Summary:    "Drift left for 0.005 a step at the bank, or swim right against the current for 1 a step at the far end.",
		Parameters: []Parameter{count("states", 6, 2, "length of the river")},
		plan: func(v values) plan {
			last := v.whole("states") - 1
			return plan{states: last + 1, actions: named("left", "right"), outcomes: 3, prepare: from(0, func(state, action int, add func(mdp.Outcome)) {
				reward := 0.0
				if action == 0 {
					if state == 0 {
						reward = 0.005
					}
					add(mdp.Outcome{Next: max(state-1, 0), Probability: 1, Reward: reward})
					return
				} else if state == last {
					reward = 1
				}
				add(mdp.Outcome{Next: max(state-1, 0), Probability: 0.05, Reward: reward})
				add(mdp.Outcome{Next: state, Probability: 0.6, Reward: reward})
				add(mdp.Outcome{Next: min(state+1, last), Probability: 0.35, Reward: reward})
			})}
		},
	}
}

func forest() Definition {
	return Definition{
		Name: "forest", Aliases: []string{"forestmanagement"}, Discount: 0.9,
		Summary: "Let a forest age at the risk of fire, or cut it for 1.",
		Parameters: []Parameter{
			count("states", 3, 2, "ages of the forest"),
			chance("fire", 0.1, "chance of a fire"),
			amount("r1", 4, "reward for waiting at the oldest age"),
			amount("r2", 2, "reward for cutting at the oldest age"),
		},
		plan: func(v values) plan {
			last, fire := v.whole("states")-1, v["fire"]
			return plan{states: last + 1, actions: named("wait", "cut"), outcomes: 2, prepare: from(0, func(state, action int, add func(mdp.Outcome)) {
				wait, cut := 0.0, float64(min(state, 1))
				if state == last {
					wait, cut = v["r1"], v["r2"]
				}
				if action == 1 {
					add(mdp.Outcome{Next: 0, Probability: 1, Reward: cut})
					return
				}
				add(mdp.Outcome{Next: 0, Probability: fire, Reward: wait})
				add(mdp.Outcome{Next: min(state+1, last), Probability: 1 - fire, Reward: wait})
			})}
		},
	}
}

func queue() Definition {
	return Definition{
		Name: "queue", Aliases: []string{"queueing", "queuing"}, Discount: 0.95,
		Summary: "Serve a queue of length s at a rate q of 0.2, 0.4, 0.6 or 0.8, for -(s + 60q^3)/1000 a step.",
		Parameters: []Parameter{
			count("states", 20, 2, "lengths of the queue, from 0"),
			{"arrival", "chance of an arrival", 0.2, 0, 0.2, false},
		},
		plan: func(v values) plan {
			last, arrival := v.whole("states")-1, v["arrival"]
			return plan{states: last + 1, actions: named("0.2", "0.4", "0.6", "0.8"), outcomes: 3, prepare: from(0, func(state, action int, add func(mdp.Outcome)) {
				rate, idle := float64(action+1)/5, float64(4-action)/5
				reward := -(float64(state) + float64(60*rate*rate*rate)) / 1000
				add(mdp.Outcome{Next: max(state-1, 0), Probability: rate, Reward: reward})
				add(mdp.Outcome{Next: state, Probability: idle - arrival, Reward: reward})
				add(mdp.Outcome{Next: min(state+1, last), Probability: arrival, Reward: reward})
			})}
		},
	}
}

func gambler() Definition {
	return Definition{
		Name: "gambler", Aliases: []string{"gamblers", "gamblersproblem", "gamblersruin"}, Discount: 1,
		Summary: "Stake part of your capital on coin flips, from half the goal. Reaching the goal pays 1.",
		Parameters: []Parameter{
			count("goal", 100, 2, "capital that wins"),
			chance("p", 0.4, "chance of winning a flip"),
		},
		plan: func(v values) plan {
			goal, win := v.whole("goal"), v["p"]
			return plan{states: goal + 1, actions: mdp.Numbered(goal/2 + 1), outcomes: 2, prepare: from(goal/2, func(capital, stake int, add func(mdp.Outcome)) {
				switch most := min(capital, goal-capital); {
				case most == 0 && stake == 0:
					add(mdp.Outcome{Next: capital, Probability: 1})
				case 0 < stake && stake <= most:
					add(mdp.Outcome{Next: capital - stake, Probability: 1 - win})
					add(mdp.Outcome{Next: capital + stake, Probability: win, Reward: float64((capital + stake) / goal)})
				}
			})}
		},
	}
}
