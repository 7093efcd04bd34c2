// Package memory allocates large arrays.
package memory

import "unsafe"

const hugePage = 2 << 20

// Make is make, but asks for huge pages if the array is large. They spare most
// page faults, and most address translations when the array is read out of order.
func Make[T any](length, capacity int) []T {
	list := make([]T, length, capacity)
	if size := capacity * int(unsafe.Sizeof(list[0])); size >= 2*hugePage {
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), size)
		adviseHuge(bytes[-uintptr(unsafe.Pointer(&bytes[0]))%hugePage:])
	}
	return list
}

// Zeros is Make with no spare capacity.
func Zeros[T any](length int) []T { return Make[T](length, length) }
