package offpolicy

import (
	"fmt"
	"slices"

	"github.com/polycover/polycover/mdp"
)

const (
	// oftenVisited is the number of visits after which an action that was never
	// taken counts as missing. Before that, the weights of other states make up for it.
	oftenVisited = 30
	// maxCells bounds policies × pairs, beyond which the logging policies are pooled.
	maxCells = 1 << 24
)

// support records what each logging policy did in each state. Its tables have
// one part for each policy, or one for all if they are pooled.
type support struct {
	*study
	parts  int
	taken  []int32 // by part and pair
	visits []int32 // by part and state
	// certain, by part and state, is the logged actions' total propensity. At 1 it proves that no other is ever taken.
	certain []float64
}

func (s *study) measureSupport() *support {
	log := s.log
	pairs, states := log.NumPairs(), log.States.Len()
	u := &support{study: s, parts: log.Policies.Len()}
	// In one step, several policies act as their mixture does.
	if u.parts*max(pairs, states) > maxCells || s.limit == 1 && s.propensity == nil {
		u.parts = 1
	}
	u.taken, u.visits, u.certain = make([]int32, u.parts*pairs), make([]int32, u.parts*states), make([]float64, u.parts*states)
	least := slices.Repeat([]float64{1}, len(u.taken))
	for e := range log.NumEpisodes() {
		first, end, _ := s.steps(e)
		for offset, step := u.part(e)*pairs, first; step < end; step++ {
			cell := offset + int(log.Pair[step])
			if u.taken[cell]++; s.propensity != nil && s.propensity[step] < least[cell] {
				least[cell] = s.propensity[step]
			}
		}
	}
	for cell, count := range u.taken {
		if u.visits[u.stateCell(cell)] += count; count > 0 && s.propensity != nil {
			u.certain[u.stateCell(cell)] += least[cell]
		}
	}
	return u
}

func (u *support) part(episode int) int {
	if u.parts == 1 {
		return 0
	}
	return int(u.log.Policy[episode])
}

// stateCell turns an index by part and pair into one by part and state.
func (u *support) stateCell(cell int) int {
	return cell/u.log.NumPairs()*u.log.States.Len() + int(u.log.PairState[cell%u.log.NumPairs()])
}

// countPropensities returns each step's action's share of the visits to its state.
func (u *support) countPropensities() []float64 {
	shares := make([]float64, len(u.taken))
	for cell, count := range u.taken {
		shares[cell] = float64(count) / float64(u.visits[u.stateCell(cell)])
	}
	propensity := make([]float64, len(u.log.Pair))
	for e := range u.log.NumEpisodes() {
		for step, end := u.log.Steps(e); step < end; step++ {
			propensity[step] = shares[u.part(e)*u.log.NumPairs()+int(u.log.Pair[step])]
		}
	}
	var listing []byte
	if len(shares) <= 4 && u.parts == 1 {
		for pair, share := range shares {
			listing = fmt.Appendf(listing, "; %.4g for %s", share, u.pairName(int32(pair)))
		}
	}
	u.note("the log has no propensities, so they were estimated from how often each action was taken in each state, "+
		"which is right only if the choice depended on nothing else%s", listing)
	return propensity
}

// untaken returns, by part and pair, the target's chance of an action that is missing from the pair's state.
func (u *support) untaken(policy mdp.LogPolicy, estimated bool) []float64 {
	untaken, target := make([]float64, len(u.taken)), policy.Probabilities
	if target == nil {
		return untaken
	}
	covered := make([]float64, len(u.visits))
	for cell, count := range u.taken {
		if count > 0 {
			covered[u.stateCell(cell)] += target[cell%len(target)]
		}
	}
	for cell := range untaken {
		at := u.stateCell(cell)
		if missing := 1 - covered[at]; missing > 1e-9 && (estimated || !u.log.Has.State || u.visits[at] >= oftenVisited || u.never(cell) || u.leftOut(policy, cell)) {
			untaken[cell] = missing
		}
	}
	return untaken
}

// never reports whether the propensities prove that the cell's state has no actions but the logged ones.
func (u *support) never(cell int) bool { return u.certain[u.stateCell(cell)] > 1-1e-9 }

func (u *support) leftOut(policy mdp.LogPolicy, cell int) bool {
	return policy.LeftOut != nil && policy.LeftOut[u.log.PairState[cell%u.log.NumPairs()]]
}

// describeUntaken says where the target leaves the log.
func (u *support) describeUntaken(policy mdp.LogPolicy, cell int, chance float64) string {
	logger, place := "the logging policy", ""
	if u.parts > 1 {
		logger = fmt.Sprintf("logging policy %q", u.log.Policies.Name(cell/u.log.NumPairs()))
	}
	if u.log.Has.State {
		place = fmt.Sprintf("in state %q, ", u.log.States.Name(u.stateCell(cell)%u.log.States.Len()))
	}
	if u.leftOut(policy, cell) {
		return place + "which the target reaches, its file gives it no action"
	}
	return fmt.Sprintf("%sthe target takes actions that %s never did, with probability %.3g", place, logger, chance)
}
