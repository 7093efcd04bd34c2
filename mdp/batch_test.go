package mdp_test

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/polycover/polycover/mdp"
)

func TestABatchBuildsWhatItsRowsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for trial := range 300 {
		states, prefix := 1+random.IntN(6), []string{"", "", "s", "1"}[trial%4]
		var rows []mdp.Row
		var batch mdp.Batch
		for _, pair := range random.Perm(2 * states) {
			reward := float64(random.IntN(3))
			for entry := range 1 + random.IntN(8) {
				row := mdp.Row{
					State: prefix + strconv.Itoa(pair/2), Action: strconv.Itoa(pair % 2), Next: prefix + strconv.Itoa(random.IntN(states)),
					Probability: float64(random.IntN(4)+1-min(entry, 1)) / 2, Reward: reward + float64(random.IntN(60)/59), Terminated: random.IntN(10) == 0,
				}
				rows = append(rows, row)
				batch.Add(row.State, row.Action, row.Next, &mdp.Transition{Probability: row.Probability, Reward: row.Reward, Terminated: row.Terminated})
			}
		}
		b := mdp.NewBuilder()
		b.AddBatch(&batch)
		got, err := b.Build(t.Context(), mdp.Options{Normalize: true})
		want, wantErr := mdp.FromRows(t.Context(), rows, mdp.Options{Normalize: true})
		if err != nil || wantErr != nil || !reflect.DeepEqual(got.Rows(), want.Rows()) {
			t.Fatalf("%v: the models differ (%v, %v)", rows, err, wantErr)
		}
	}
}
