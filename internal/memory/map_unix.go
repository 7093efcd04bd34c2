//go:build unix

package memory

import (
	"os"
	"syscall"
)

// Map returns part of a file as memory, which lasts as long as the process, or nil if it cannot.
// Changes to the memory stay out of the file. Nothing else may change the file.
func Map(file *os.File, offset int64, length int) []byte {
	region, err := syscall.Mmap(int(file.Fd()), 0, int(offset)+length, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	return region[offset:]
}
