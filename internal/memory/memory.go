// Package memory allocates large arrays.
package memory

import (
	"runtime"
	"strings"
	"unsafe"
)

const hugePage = 2 << 20

// Make is make, but asks for huge pages if the array is large. They spare most
// page faults, and most address translations when the array is read out of order.
func Make[T any](length, capacity int) []T {
	list := make([]T, length, capacity)
	if size := capacity * int(unsafe.Sizeof(list[0])); size >= 2*hugePage {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), size))
	}
	return list
}

func advise(bytes []byte) { adviseHuge(bytes[-uintptr(unsafe.Pointer(&bytes[0]))%hugePage:]) }

// Prepare asks for huge pages under about the next size bytes that the process allocates, in arrays
// of any length. It is for a command about to do short work in fresh memory, where page faults can
// take half the time. The block is never touched, so what is not used costs nothing.
func Prepare(size int) {
	if runtime.GOOS == "linux" && size >= 2*hugePage {
		var block strings.Builder // Unlike make, it does not clear memory that was used before.
		block.Grow(size)
		block.WriteByte(0)
		advise(unsafe.Slice(unsafe.StringData(block.String()), size))
		runtime.GC()
	}
}

// Zeros is Make with no spare capacity.
func Zeros[T any](length int) []T { return Make[T](length, length) }
