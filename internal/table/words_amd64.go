//go:build !purego

package table

// markSpecials is markSpecialsGo with SSE2, which every such processor has.
//
//go:noescape
func markSpecials(marks []uint64, text string, separator byte)
