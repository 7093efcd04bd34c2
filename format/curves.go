package format

import (
	"io"
	"math"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// A Curve follows one measure of a learning method. Each point is a mean and the two ends of its band.
type Curve struct {
	Method, Measure string
	Points          [][3]float64
}

// WriteCurves writes one row for each point, counted from 1. An infinite number is left blank.
func WriteCurves(w io.Writer, curves []Curve) error {
	rows := table.NewWriter(w)
	rows.Text("method", "measure", "point", "mean", "lower", "upper").EndRow()
	for _, curve := range curves {
		for i, point := range curve.Points {
			rows.Text(curve.Method, curve.Measure).Number(float64(i + 1))
			for _, x := range point {
				if math.IsInf(x, 0) {
					rows.Text("")
				} else {
					rows.Number(x)
				}
			}
			rows.EndRow()
		}
	}
	return rows.Flush()
}

// WritePredictions writes each state's estimated value beside its exact one.
func WritePredictions(w io.Writer, m *mdp.Model, estimates, values []float64) error {
	rows := table.NewWriter(w)
	rows.Text("state", "estimate", "value").EndRow()
	for state, estimate := range estimates {
		rows.Text(m.States().Name(state)).Number(estimate).Number(values[state]).EndRow()
	}
	return rows.Flush()
}
