package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

const (
	featureState = iota
	featureAction
	featureName
	featureValue
)

// LoadFeatures reads a table of features for a model.
func LoadFeatures(ctx context.Context, path string, m *mdp.Model, options Options) (*mdp.FeatureTable, error) {
	return loadText(path, options, func(text io.Reader) (*mdp.FeatureTable, error) { return ReadFeatures(ctx, text, m) })
}

// ReadFeatures reads rows of state, [action,] feature, value, where a feature left
// out is 0; or else rows of state, [action,] and one column for each feature.
// Every state or pair needs a row, unless the episode is over there.
func ReadFeatures(ctx context.Context, text io.Reader, m *mdp.Model) (*mdp.FeatureTable, error) {
	whole, err := readWhole(text) // The header is read twice, since it names the columns to ask for.
	if err != nil {
		return nil, err
	}
	keys := []table.Column{featureState: stateColumn, featureAction: optional(actionColumn)}
	rows, err := table.NewReader(ctx, bytes.NewReader(whole), append(keys,
		table.Column{Name: "feature", Aliases: []string{"feature_id", "feature_name"}}, table.Column{Name: "value", Kind: table.Number}))
	if err != nil {
		return nil, err
	}
	d := draftFeatures{model: m, byPair: rows.Has(featureAction), index: map[string]int{}, seen: map[[2]int]bool{}}
	d.rows = make([][]mdp.Feature, m.NumStates())
	if d.byPair {
		d.rows = make([][]mdp.Feature, m.NumPairs())
	}
	add := d.addEntry
	if !rows.Has(featureName) || !rows.Has(featureValue) {
		if rows, err = d.wideReader(ctx, whole, keys); err != nil {
			return nil, err
		}
		add = d.addVector
	}
	for rows.Next() {
		row, err := d.find(rows)
		if err == nil && row >= 0 {
			err = add(rows, row)
		}
		if err != nil {
			rows.Fail(err)
		}
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	}
	return d.finish()
}

// draftFeatures collect a table's rows. A row that is nil has not been listed.
type draftFeatures struct {
	model  *mdp.Model
	byPair bool
	rows   [][]mdp.Feature
	width  int
	index  map[string]int  // of each named feature
	seen   map[[2]int]bool // by row and feature
}

// wideReader takes every column but the keys for a feature.
func (d *draftFeatures) wideReader(ctx context.Context, text []byte, keys []table.Column) (*table.Reader, error) {
	header, err := table.NewReader(ctx, bytes.NewReader(text), keys)
	if err != nil {
		return nil, err
	}
	if d.width = len(header.Ignored); d.width == 0 {
		header.Fail(errors.New("the header names no feature; add a column for each, or the columns feature and value"))
		return nil, header.Err()
	}
	columns := slices.Clone(keys)
	for _, heading := range header.Ignored {
		columns = append(columns, table.Column{Name: heading, Kind: table.Number})
	}
	return table.NewReader(ctx, bytes.NewReader(text), columns)
}

// find returns the current line's state or pair, or -1 for an action that is not available.
func (d *draftFeatures) find(rows *table.Reader) (int, error) {
	state, err := lookUp(d.model.States(), "state", rows.Name(featureState))
	if err != nil || !d.byPair {
		return state, err
	}
	action, err := lookUp(d.model.Actions(), "action", rows.Name(featureAction))
	if pair, available := d.model.Pair(state, action); available {
		return pair, err
	}
	return -1, err
}

func (d *draftFeatures) describe(row int) string {
	m := d.model
	if !d.byPair {
		return fmt.Sprintf("state %q", m.States().Name(row))
	}
	return fmt.Sprintf("state %q, action %q", m.States().Name(m.PairState(row)), m.Actions().Name(int(m.Rows().Action[row])))
}

func (d *draftFeatures) addVector(rows *table.Reader, row int) error {
	if d.rows[row] != nil {
		return fmt.Errorf("%s is listed twice", d.describe(row))
	}
	d.rows[row] = []mdp.Feature{}
	for i := range d.width {
		if value := rows.Number(featureAction + 1 + i); value != 0 {
			d.rows[row] = append(d.rows[row], mdp.Feature{Index: i, Value: value})
		}
	}
	return nil
}

func (d *draftFeatures) addEntry(rows *table.Reader, row int) error {
	name := norm.NFC.String(rows.Name(featureName))
	index, known := d.index[name]
	if !known {
		index, d.index[strings.Clone(name)] = d.width, d.width
		d.width++
	}
	if d.seen[[2]int{row, index}] {
		return fmt.Errorf("%s lists feature %q twice", d.describe(row), name)
	}
	d.seen[[2]int{row, index}] = true
	d.rows[row] = append(d.rows[row], mdp.Feature{Index: index, Value: rows.Number(featureValue)})
	return nil
}

func (d *draftFeatures) finish() (*mdp.FeatureTable, error) {
	for row, features := range d.rows {
		state := row
		if d.byPair {
			state = d.model.PairState(row)
		}
		if features == nil && !d.model.Terminal(state) {
			return nil, fmt.Errorf("%s has no row; give it one, even if its features are all 0", d.describe(row))
		}
	}
	if d.byPair {
		return mdp.NewPairFeatures(d.model, d.width, d.rows)
	}
	return mdp.NewStateFeatures(d.model, d.width, d.rows)
}
