package format

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// maxDistributionsText bounds the bytes of a table of distributions.
const maxDistributionsText = 1 << 28

// Distributions are bare probability vectors of one length, with what was assumed in reading them.
type Distributions struct {
	Names []string
	Rows  [][]float64
	Notes []string
}

// LoadDistributions reads a table with one distribution in each row.
func LoadDistributions(path string, options Options) (Distributions, error) {
	return loadText(path, options, func(text io.Reader) (Distributions, error) { return ReadDistributions(text, options) })
}

// ReadDistributions reads one distribution from each row. A header, and a first column of names, are optional.
func ReadDistributions(text io.Reader, options Options) (Distributions, error) {
	all, err := io.ReadAll(io.LimitReader(text, maxDistributionsText+1))
	if err != nil {
		return Distributions{}, err
	} else if len(all) > maxDistributionsText {
		return Distributions{}, fmt.Errorf("%w: a table of distributions may hold 256 MiB", mdp.ErrTooLarge)
	}
	rows, err := table.ReadMatrix(string(all))
	if err != nil {
		return Distributions{}, err
	} else if len(rows) == 0 {
		return Distributions{}, errors.New("found no distribution: each row must hold one, such as 0.25,0.75")
	}
	var found Distributions
	rule := mdp.SumRule{Normalize: options.Normalize}
	for _, row := range rows {
		sum := 0.0
		for _, value := range row.Values {
			sum += value
		}
		if err = rule.Check(sum, row.Rounding); len(row.Values) != len(rows[0].Values) {
			err = fmt.Errorf("the row has %d probabilities, and the first has %d", len(row.Values), len(rows[0].Values))
		}
		if err != nil {
			return Distributions{}, &table.Error{Line: row.Line, Err: err}
		}
		found.Names, found.Rows = append(found.Names, row.Name), append(found.Rows, row.Values)
	}
	found.Notes = rule.Notes("the distributions")
	return found, nil
}

// WriteDistributions writes one distribution in each row, under a header.
func WriteDistributions(w io.Writer, distributions [][]float64) error {
	rows := table.NewWriter(w)
	for k, distribution := range distributions {
		if k == 0 {
			for i := range distribution {
				rows.Text("p" + strconv.Itoa(i+1))
			}
			rows.EndRow()
		}
		for _, value := range distribution {
			rows.Number(value)
		}
		rows.EndRow()
	}
	return rows.Flush()
}
