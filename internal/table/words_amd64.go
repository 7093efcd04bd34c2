//go:build !purego

package table

import "golang.org/x/sys/cpu"

func findCells(starts []uint16, text string, separator byte) int {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT {
		return findCellsAVX2(starts, text, separator)
	}
	return findCellsGo(starts, text, separator)
}

//go:noescape
func findCellsAVX2(starts []uint16, text string, separator byte) int
