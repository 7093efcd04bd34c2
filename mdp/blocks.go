package mdp

import "github.com/polycover/polycover/internal/memory"

// blocks is a list that grows without copying, which matters at millions of rows.
type blocks[T any] struct {
	list  []*[blockSize]T
	count int
	room  []T // where the first blocks lie side by side
}

const blockSize = 1 << 12

func (b *blocks[T]) at(i int) *T { return &b.list[uint(i)/blockSize][uint(i)%blockSize] }

func (b *blocks[T]) add(value T) {
	if b.count%blockSize == 0 && b.count < len(b.room) {
		b.list = append(b.list, (*[blockSize]T)(b.room[b.count:]))
	} else if b.count%blockSize == 0 {
		b.list = append(b.list, new([blockSize]T))
	}
	*b.at(b.count) = value
	b.count++
}

// reserve lays the blocks for so many values side by side, so that drain need not copy them.
func (b *blocks[T]) reserve(count int) {
	b.room = memory.Zeros[T](max(len(b.list), count/blockSize+1) * blockSize)
	for i, block := range b.list {
		b.list[i] = (*[blockSize]T)(b.room[i*blockSize:])
		*b.list[i] = *block
	}
}

// drain empties the list into a slice, in the given order or else in its own.
func (b *blocks[T]) drain(order []int32) []T {
	defer func() { *b = blocks[T]{} }()
	if b.count == 0 {
		return nil
	} else if order == nil && b.count <= len(b.room) {
		return b.room[:b.count]
	}
	values := memory.Zeros[T](b.count)
	for i, from := range order {
		values[i] = *b.at(int(from))
	}
	for i := 0; order == nil && i < len(b.list); i++ {
		copy(values[i*blockSize:], b.list[i][:])
	}
	return values
}
