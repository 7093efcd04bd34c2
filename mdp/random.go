package mdp

import "math/bits"

// A Rand is a random generator (wyrand) small enough to inline into a loop of
// steps. It is a Source for math/rand/v2, which has the other distributions.
// It is not safe for concurrent use: give each task a stream of its own.
type Rand struct{ state uint64 }

// NewRand returns one of a seed's streams. Numbering streams by task, and not
// by thread, gives the same result on any number of threads.
func NewRand(seed, stream uint64) *Rand { return &Rand{scramble(scramble(seed) + stream)} }

// scramble is SplitMix64's bijection, which sends neighbours far apart.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0xa0761d6478bd642f
	high, low := bits.Mul64(r.state, r.state^0xe7037ed1a0b428db)
	return high ^ low
}

// Float64 returns a number from 0 to just below 1.
func (r *Rand) Float64() float64 { return float64(int64(r.Uint64()>>11)) * 0x1p-53 }

// IntN returns a number from 0 to n-1, each within 2⁻⁶⁴ of equally likely.
func (r *Rand) IntN(n int) int {
	high, _ := bits.Mul64(r.Uint64(), uint64(n))
	return int(high)
}

// A Sampler draws from the rows of a sparse table in constant time, by Walker's
// alias method. It is safe for concurrent use.
type Sampler struct {
	first []int32
	slots []aliasSlot
}

// An aliasSlot yields its own index with probability keep/2⁶⁴, and otherwise its alias.
type aliasSlot struct {
	keep  uint64
	alias int32
}

// newSampler takes row i to be probability[first[i]:first[i+1]], which sums to 1.
func newSampler(first []int32, probability []float64) *Sampler {
	slots := make([]aliasSlot, len(probability))
	mass := make([]float64, len(probability))
	var light, heavy []int32
	for row, end := range first[1:] {
		light, heavy = light[:0], heavy[:0]
		likeliest := first[row]
		for i := first[row]; i < end; i++ {
			if mass[i] = probability[i] * float64(end-first[row]); mass[i] < 1 {
				light = append(light, i)
			} else {
				heavy = append(heavy, i)
			}
			if probability[i] > probability[likeliest] {
				likeliest = i
			}
			slots[i].alias = i
		}
		for len(light) > 0 {
			i, donor := light[len(light)-1], likeliest // Rounding may use up the heavy slots early.
			light = light[:len(light)-1]
			if len(heavy) > 0 {
				donor = heavy[len(heavy)-1]
				if mass[donor] = max(0, mass[donor]+mass[i]-1); mass[donor] < 1 {
					heavy, light = heavy[:len(heavy)-1], append(light, donor)
				}
			}
			slots[i] = aliasSlot{uint64(mass[i] * 0x1p64), donor}
		}
	}
	return &Sampler{first, slots}
}

// Sampler returns a sampler whose Draw takes a state and gives one of its pairs.
func (p *Policy) Sampler() *Sampler { return newSampler(p.firstPair, p.probabilities) }

// Draw returns an index from a row, which must not be empty.
func (s *Sampler) Draw(row int, random *Rand) int {
	first := s.first[row]
	offset, fraction := bits.Mul64(random.Uint64(), uint64(s.first[row+1]-first))
	own := int(first) + int(offset)
	slot := s.slots[own]
	drawn := int(slot.alias)
	if fraction < slot.keep {
		drawn = own
	}
	return drawn
}
