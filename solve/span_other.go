//go:build !amd64 || purego

package solve

func spanOf(after, before []float64) span { return portableSpan(after, before) }
