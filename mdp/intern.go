package mdp

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/unicode/norm"

	"github.com/polycover/polycover/internal/memory"
)

// An interner numbers names in order of first use. It has a hash table of its
// own because a slot that holds a short name whole costs one cache miss, and
// the misses of a batch can overlap.
type interner struct {
	count      int
	spelled    []string // the first names
	unspelled  []int32  // the rest, which are numbers: a model may never need their text
	text       []byte   // the block that holds the latest names; it is only appended to
	byNumber   []int32  // id+1 of names that are small numbers
	slots      []slot   // a power of two, at most half full
	used       int
	byComposed map[string]int // names beyond ASCII, in normal form C
	touched    int32          // keeps the reads that warm the cache
}

// A slot holds a name of up to 11 bytes and its length, or else the name's hash.
type slot struct {
	head uint64
	tail uint32
	id   int32 // +1, so 0 is a free slot
}

const (
	longName = 1<<32 - 1 // the tail of a hashed name
	// maxDirect bounds the numbers that skip the hash table.
	maxDirect = 1 << 24
)

var (
	hashSeed = maphash.MakeSeed()
	mixSeed  = rand.Uint64()
)

func keyOf(name string) (key slot) {
	if len(name) > 11 {
		return slot{head: maphash.String(hashSeed, name), tail: longName}
	}
	key.head = firstBytes(name)
	for i := 8; i < len(name); i++ {
		key.tail = key.tail<<8 | uint32(name[i])
	}
	key.tail |= uint32(len(name)) << 24
	return key
}

// firstBytes packs up to eight bytes, the first one lowest.
func firstBytes(name string) (word uint64) {
	if len(name) < 4 {
		for i := len(name) - 1; i >= 0; i-- {
			word = word<<8 | uint64(name[i])
		}
		return word
	}
	four := func(s string) uint64 {
		return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
	}
	last := min(len(name), 8) - 4
	return four(name[:4]) | four(name[last:last+4])<<(8*last&63)
}

func (in *interner) home(key slot) int {
	high, low := bits.Mul64(key.head^mixSeed^uint64(key.tail)*0xbf58476d1ce4e5b9, 0x9e3779b97f4a7c15)
	return int((high^low)*0x94d049bb133111eb>>32) & (len(in.slots) - 1)
}

func (in *interner) id(name string) int {
	if number, ok := smallNumber(name); ok && number < maxDirect {
		return int(in.numberID(number))
	}
	return in.textID(keyOf(name), name)
}

// resolve is id for many names. It turns their codes into ids, and returns them.
func (in *interner) resolve(names *NameList) []int32 {
	touched := int32(0)
	for i := 0; i < len(names.keys) && in.used > 1<<12; i++ {
		touched += in.slots[in.home(names.keys[i])].id
	}
	in.touched = touched
	codes, byNumber := names.codes, in.byNumber
	for i, code := range codes {
		if uint(code) < uint(len(byNumber)) && byNumber[code] != 0 { // as in coded, which is too long to be inlined
			codes[i] = byNumber[code] - 1
		} else {
			codes[i] = in.lookUp(names, code)
			byNumber = in.byNumber
		}
	}
	return codes
}

// coded is id for one of a list's codes.
func (in *interner) coded(names *NameList, code int32) int32 {
	if uint(code) < uint(len(in.byNumber)) && in.byNumber[code] != 0 {
		return in.byNumber[code] - 1
	}
	return in.lookUp(names, code)
}

func (in *interner) lookUp(names *NameList, code int32) int32 {
	if code >= 0 {
		return in.numberID(int(code))
	}
	key := &names.keys[^code]
	if key.id == 0 {
		key.id = 1 + int32(in.textID(*key, names.texts[^code]))
	}
	return key.id - 1
}

func (in *interner) numberID(number int) int32 {
	if number >= len(in.byNumber) {
		in.byNumber = withRoom(in.byNumber, number+1-len(in.byNumber))[:number+1]
	}
	if in.byNumber[number] == 0 {
		in.count++
		in.byNumber[number], in.unspelled = int32(in.count), append(withRoom(in.unspelled, 1), int32(number))
	}
	return in.byNumber[number] - 1
}

func (in *interner) textID(key slot, name string) int {
	if 2*in.used >= len(in.slots) {
		in.rehash()
	}
	at := in.home(key)
	for ; in.slots[at].id != 0; at = (at + 1) & (len(in.slots) - 1) {
		if s := in.slots[at]; s.head == key.head && s.tail == key.tail && (key.tail != longName || in.spelled[s.id-1] == name) {
			return int(s.id) - 1
		}
	}
	if trimmed := trimName(name); trimmed != name {
		return in.id(trimmed)
	}
	if strings.ContainsFunc(name, func(c rune) bool { return c >= utf8.RuneSelf }) {
		composed := norm.NFC.String(name) // An accent may be part of its letter or follow it.
		if id, ok := in.byComposed[composed]; ok {
			return id
		} else if in.byComposed == nil {
			in.byComposed = map[string]int{}
		}
		in.byComposed[strings.Clone(composed)] = in.count
	}
	in.names()
	in.spell(name)
	in.count++
	key.id = int32(in.count)
	in.slots[at] = key
	in.used++
	return int(key.id) - 1
}

// names returns every name, by id.
func (in *interner) names() []string {
	for _, number := range in.unspelled {
		var digits [9]byte
		in.spell(string(strconv.AppendInt(digits[:0], int64(number), 10)))
	}
	in.unspelled = in.unspelled[:0]
	return in.spelled
}

func (in *interner) spell(name string) {
	// Names share blocks of text, which spares the collector a million small objects.
	if len(name) > cap(in.text)-len(in.text) {
		in.text = make([]byte, 0, max(len(name), min(2*cap(in.text)+64, 1<<16)))
	}
	in.text = append(in.text, name...)
	in.spelled = append(withRoom(in.spelled, 1), unsafe.String(unsafe.SliceData(in.text[len(in.text)-len(name):]), len(name)))
}

func (in *interner) rehash() {
	old := in.slots
	in.slots = memory.Zeros[slot](max(64, 2*len(old)))
	for _, s := range old {
		if s.id != 0 {
			at := in.home(s)
			for in.slots[at].id != 0 {
				at = (at + 1) & (len(in.slots) - 1)
			}
			in.slots[at] = s
		}
	}
}

// withRoom grows a list by at least doubling. On long lists append grows by a
// quarter, and slices.Grow touches memory that may never be used.
func withRoom[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(memory.Make[T](0, max(len(list)+more, 2*len(list))), list...)
}
