package main

import "testing"

func TestNewShapesBuild(t *testing.T) {
	want := map[string]int{"tandem": 250_000, "reservoir": 384_000, "smallworld": 500_000}
	for _, w := range workloads() {
		if w.group != "new" {
			continue
		}
		if m, err := w.build(t.Context()); err != nil || m.NumPairs() != want[w.name] || m.Ends() {
			t.Errorf("%s does not have %d pairs and no end: %v", w.name, want[w.name], err)
		}
	}
}
