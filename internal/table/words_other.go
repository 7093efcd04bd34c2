//go:build !amd64 || purego

package table

func findCells(starts []uint16, text string, separator byte) int {
	return findCellsGo(starts, text, separator)
}
