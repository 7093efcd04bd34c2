package main

import (
	"slices"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/mdp"
)

// addByPair hands over rows of one number for each pair and, the first time, where the pairs belong.
func (h *handover) addByPair(name string, rows [][]float64) {
	m := h.model
	if !h.out.Has("first_pair") {
		npz.Write(h.out, "first_pair", m.Rows().FirstPair, m.NumStates()+1)
		npz.Write(h.out, "pair_actions", m.Rows().Action, m.NumPairs())
	}
	h.addRows(name, rows)
}

func (h *handover) addRows(name string, rows [][]float64) {
	if len(rows) == 1 {
		npz.Write(h.out, name, rows[0], 1, len(rows[0]))
	} else if len(rows) > 1 {
		npz.Write(h.out, name, slices.Concat(rows...), len(rows), len(rows[0]))
	}
}

// addChoices hands over each step's action in each state, or -1 where there is none.
func (h *handover) addChoices(steps ...[]int32) {
	m := h.model
	actions, chosen := m.Rows().Action, make([]int32, 0, len(steps)*m.NumStates())
	for _, pairs := range steps {
		for _, pair := range pairs {
			if pair >= 0 {
				pair = actions[pair]
			}
			chosen = append(chosen, pair)
		}
	}
	npz.Write(h.out, "choices", chosen, len(steps), m.NumStates())
}

// wantsPairs says whether to hand over Q, advantages and occupancies, which can cost more than the values did.
func (h *handover) wantsPairs(horizon int) bool {
	return h != nil && (h.Pairs || len(h.model.Rows().Next)*(1+horizon/100) <= cheapTransitions)
}

// addPairValues also hands over a checksum of the model, so that a client that asks for them later can tell that it is the same.
func (h *handover) addPairValues(all []format.PairValues) {
	var q, advantages, occupancy [][]float64
	for _, v := range all {
		q, advantages, occupancy = append(q, v.Q), append(advantages, v.Advantages), append(occupancy, v.Occupancy)
	}
	if all != nil {
		h.addByPair("q", q)
		h.addByPair("advantages", advantages)
		h.addByPair("occupancy", occupancy)
	}
	rows := h.model.Rows()
	sums := npz.Checksums(npz.Bytes(rows.Weight), npz.Bytes(rows.Next), npz.Bytes(rows.Reward), npz.Bytes(rows.FirstEntry), npz.Bytes(rows.Action), npz.Bytes(h.model.Start()))
	npz.Write(h.out, "checksums", sums, len(sums))
}

// logColumns collect a log as it is drawn.
type logColumns struct {
	episode, step, policy, state, action, next []int32
	reward, propensity                         []float64
	terminated                                 []bool

	episodes    int32
	lastEpisode string
	policyCodes coder
	stateCodes  coder
	actionCodes coder
}

// A coder numbers names as they appear. The empty name is -1.
type coder struct {
	names []string
	codes map[string]int32
}

func (c *coder) code(name string) int32 {
	code, known := c.codes[name]
	if name == "" {
		return -1
	} else if !known {
		if c.codes == nil {
			c.codes = map[string]int32{}
		}
		code = int32(len(c.names))
		c.names, c.codes[name] = append(c.names, name), code
	}
	return code
}

func (l *logColumns) add(row *mdp.LogRow) {
	if row.Episode != l.lastEpisode {
		l.episodes, l.lastEpisode = l.episodes+1, row.Episode
	}
	l.episode, l.step, l.policy = append(l.episode, l.episodes-1), append(l.step, int32(row.Step)), append(l.policy, l.policyCodes.code(row.Policy))
	l.state, l.next = append(l.state, l.stateCodes.code(row.State)), append(l.next, l.stateCodes.code(row.Next))
	l.action, l.terminated = append(l.action, l.actionCodes.code(row.Action)), append(l.terminated, row.Terminated)
	l.reward, l.propensity = append(l.reward, row.Reward), append(l.propensity, row.Propensity)
}

func (h *handover) addLog(l *logColumns) {
	rows := len(l.step)
	for name, column := range map[string][]int32{"episode": l.episode, "step": l.step, "policy": l.policy, "state": l.state, "action": l.action, "next_state": l.next} {
		npz.Write(h.out, "log_"+name, column, rows)
	}
	npz.Write(h.out, "log_reward", l.reward, rows)
	npz.Write(h.out, "log_propensity", l.propensity, rows)
	npz.Write(h.out, "log_terminated", l.terminated, rows)
	h.out.Strings("policy_labels", l.policyCodes.names)
	h.out.Strings("state_labels", l.stateCodes.names)
	h.out.Strings("action_labels", l.actionCodes.names)
}
