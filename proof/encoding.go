package proof

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/polycover/polycover/mdp"
)

const (
	magic   = "polycover proof\n"
	version = 1
)

const (
	kindCells = iota + 1
	kindBoxes
)

// A subject holds digests of what a proof is about, in the order of subjectNames.
// Soundness does not rest on them; they let a mix-up be named.
type subject [4][sha256.Size]byte

var subjectNames = [...]string{"another discount", "another start", "another model", "other policies"}

func digests(space *mdp.Space, policies []*mdp.Policy) (subject, error) {
	if len(policies) == 0 {
		return subject{}, errors.New("a cover needs at least one policy")
	}
	m := space.Model
	var discount, start, model, cover encoder
	discount.numbers([]float64{space.Discount})
	var ended []float64 // start weights of terminal states
	for state, weight := range m.StartWeights() {
		if weight > 0 && m.Terminal(state) {
			ended = append(ended, weight)
		}
	}
	slices.Sort(ended)
	start.count(len(ended))
	start.numbers(ended)
	for s, state := range space.ModelState {
		first, end := space.Pairs(s)
		if model.count(end - first); state < 0 {
			continue
		}
		if weight := m.StartWeights()[state]; weight > 0 {
			start.text(m.States().Name(int(state)))
			start.numbers([]float64{weight})
		}
		model.text(m.States().Name(int(state)))
		for pair := first; pair < end; pair++ {
			model.text(m.Actions().Name(int(m.Rows().Action[space.ModelPair[pair]])))
			next, _ := space.Row(pair)
			model.count(len(next))
			for _, t := range next {
				model.count(int(t))
			}
			model.numbers(space.Weight[space.FirstEntry[pair]:space.FirstEntry[pair+1]])
		}
	}
	for _, policy := range policies {
		weights, err := space.Weights(policy)
		if err != nil {
			return subject{}, err
		}
		cover.numbers(weights)
	}
	return subject{sha256.Sum256(discount.bytes), sha256.Sum256(start.bytes), sha256.Sum256(model.bytes), sha256.Sum256(cover.bytes)}, nil
}

func encode(about subject, floors [][]float64, argument Argument) [][]byte {
	e := encoder{bytes: []byte(magic)}
	e.count(version)
	for _, digest := range about {
		e.bytes = append(e.bytes, digest[:]...)
	}
	e.matrix(floors)
	argument.encode(&e)
	e.share(nil)
	checksum := crc32.NewIEEE()
	for _, part := range e.parts {
		checksum.Write(part)
	}
	return append(e.parts, binary.LittleEndian.AppendUint32(nil, checksum.Sum32()))
}

// An encoder keeps a proof in parts, so that large ones need not be copied.
type encoder struct {
	parts [][]byte
	bytes []byte // the part being written
}

func (e *encoder) share(part []byte) { e.parts, e.bytes = append(e.parts, e.bytes, part), nil }

func (e *encoder) count(n int)              { e.bytes = binary.AppendUvarint(e.bytes, uint64(n)) }
func (e *encoder) numbers(values []float64) { e.bytes = appendFloat64s(e.bytes, values) }

func (e *encoder) text(text string) {
	e.count(len(text))
	e.bytes = append(e.bytes, text...)
}

func (e *encoder) matrix(rows [][]float64) {
	for _, row := range rows {
		e.share(appendFloat64s(make([]byte, 0, 8*len(row)), row))
	}
}

func appendFloat64s(bytes []byte, values []float64) []byte {
	for _, value := range values {
		bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(value))
	}
	return bytes
}

// shortSize is how many of its high bytes a multiplier in a tree keeps.
const shortSize = 5

func appendShort(bytes []byte, values []float64) []byte {
	for _, value := range values {
		bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(value)>>(64-8*shortSize))[:len(bytes)+shortSize]
	}
	return bytes
}

func appendFloat32(bytes []byte, value float32) []byte {
	return binary.LittleEndian.AppendUint32(bytes, math.Float32bits(value))
}

// A decoder reads a proof. It keeps its first fault, after which what it reads means nothing.
type decoder struct {
	ctx    context.Context
	source io.Reader
	// buffer[:at] has been decoded, and checksum covers all that came before it.
	buffer   []byte
	at       int
	checksum uint32
	err      error
}

func (d *decoder) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = rejected("it is cut short")
	}
	if d.err == nil {
		d.err = err
	}
}

// read returns the next bytes, with capacity for eight more.
func (d *decoder) read(size int) []byte {
	if d.at+size > len(d.buffer) {
		d.refill(size)
	}
	d.at += size
	return d.buffer[d.at-size : d.at]
}

func (d *decoder) refill(size int) {
	d.fail(d.ctx.Err())
	d.checksum = crc32.Update(d.checksum, crc32.IEEETable, d.buffer[:d.at])
	left := copy(d.buffer, d.buffer[d.at:])
	d.buffer, d.at = slices.Grow(d.buffer[:left], size+1<<12), 0
	got, err := io.ReadAtLeast(d.source, d.buffer[left:cap(d.buffer)-8], size-left)
	if d.buffer = d.buffer[:left+got]; err != nil {
		d.fail(err)
		d.buffer = make([]byte, size, size+8)
	}
}

func (d *decoder) header(want subject) {
	if string(d.read(len(magic))) != magic {
		d.fail(rejected("this is not a polycover proof"))
	}
	if found := d.count(math.MaxInt32); found != version {
		d.fail(rejected("it has format version %d, and this release reads version %d", found, version))
	}
	for part, digest := range want {
		if [sha256.Size]byte(d.read(sha256.Size)) != digest {
			d.fail(rejected("it belongs to %s", subjectNames[part]))
		}
	}
}

func (d *decoder) end() {
	if want := crc32.Update(d.checksum, crc32.IEEETable, d.buffer[:d.at]); binary.LittleEndian.Uint32(d.read(4)) != want {
		d.fail(rejected("its checksum is wrong, so the file is damaged"))
	}
	if more, err := io.CopyN(io.Discard, d.source, 1); more > 0 || d.at < len(d.buffer) {
		d.fail(rejected("other data follows it"))
	} else if !errors.Is(err, io.EOF) {
		d.fail(err)
	}
}

// count reads a whole number below limit.
func (d *decoder) count(limit int) int {
	var n uint64
	for shift, more := 0, true; more && shift < 42; shift += 7 {
		b := d.read(1)[0]
		n, more = n|uint64(b&0x7f)<<shift, b >= 0x80
	}
	if n >= uint64(limit) {
		d.fail(rejected("a count or an index is out of range"))
		return 0
	}
	return int(n)
}

// fraction reads a float32 from 0 to 1.
func (d *decoder) fraction() float64 {
	x := math.Float32frombits(binary.LittleEndian.Uint32(d.read(4)))
	if !(x >= 0 && x <= 1) {
		d.fail(rejected("a side of a box is out of range"))
	}
	return float64(x)
}

// fill reads the given number of high bytes of each value.
func (d *decoder) fill(values []float64, size int) {
	encoded := d.read(size * len(values))
	for i := range values {
		if values[i] = math.Float64frombits(binary.LittleEndian.Uint64(encoded[size*i:size*i+8]) << (64 - 8*size)); !(math.Abs(values[i]) <= MaxNumber) {
			d.fail(rejected("it holds a number that is too large or not finite"))
		}
	}
}

func (d *decoder) numbers(count int) []float64 {
	values := make([]float64, count)
	d.fill(values, 8)
	return values
}

// matrix stops at a fault, so memory grows only as fast as the proof is read.
func (d *decoder) matrix(rows, columns int) (matrix [][]float64) {
	for len(matrix) < rows && d.err == nil {
		matrix = append(matrix, d.numbers(columns))
	}
	return matrix
}
