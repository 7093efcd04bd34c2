package kernel

// TileSide is the side of a Tile.
const TileSide = 8

// A Tile is a square piece of a symmetric matrix.
type Tile = [TileSide][TileSide]float32

// A Strip is a run of tiles along eight rows of a symmetric matrix X, with the
// matching places of a square matrix G that is stored in rows of lanes.
type Strip struct {
	X, Mean []Tile
	// Across holds G's eight rows, and the tiles lie side by side from lane 0.
	Across []Row32
	// Down holds G's mirror image of the strip: eight rows for each tile, from lane Lane.
	Down []Row32
	Lane int
	// Left and Right are the factors of a rank-one term, by row and by lane.
	Left  *[TileSide]float32
	Right *Row32
	// Relax scales the step. Blend, if not 0, moves Mean that share of the way to the new X.
	Relax, Blend float32
}

// Project takes one projected step on a strip:
//
//	Δ = max(0, X − (G + Gᵀ + Left·Rightᵀ)) − X,   G ← X + 2Δ,   X ← X + Relax·Δ.
func Project(s *Strip) {
	tiles := len(s.X)
	if tiles == 0 || tiles*TileSide > Lanes32 || len(s.Mean) != tiles || len(s.Across) < TileSide ||
		len(s.Down) < tiles*TileSide || uint(s.Lane) > Lanes32-TileSide {
		panic("kernel: a strip is out of range")
	}
	project(s)
}

func projectPortable(s *Strip) {
	for t := range s.X {
		var g Tile // On the diagonal, Across and Down overlap.
		for r := range g {
			for c := range g[r] {
				lane := t*TileSide + c
				g[r][c] = s.Across[r][lane] + s.Down[lane][s.Lane+r] + s.Left[r]*s.Right[lane]
			}
		}
		for r := range g {
			for c := range g[r] {
				x, lane := &s.X[t][r][c], t*TileSide+c
				fall := min(*x, g[r][c])
				s.Across[r][lane], s.Down[lane][s.Lane+r] = *x-2*fall, *x-2*fall
				*x -= s.Relax * fall
				if s.Blend != 0 {
					s.Mean[t][r][c] += s.Blend * (*x - s.Mean[t][r][c])
				}
			}
		}
	}
}
