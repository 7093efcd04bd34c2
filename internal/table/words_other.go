//go:build !amd64 || purego

package table

func markSpecials(marks []uint64, text string, separator byte) {
	markSpecialsGo(marks, text, separator)
}
