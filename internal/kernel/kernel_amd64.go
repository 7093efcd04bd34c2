//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

var (
	hasAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	hasAVX512 = hasAVX2 && cpu.X86.HasAVX512F
)

func add(steps []step, sources []uint32, weights []float32, dst, src []Row32) {
	switch {
	case hasAVX512:
		addAVX512(steps, sources, weights, dst, src)
	case hasAVX2:
		addAVX2(steps, sources, weights, dst, src)
	default:
		addPortable(steps, sources, weights, dst, src)
	}
}

func maximum(steps []step, sources []uint32, weights []float64, dst, src []Row64) {
	switch {
	case hasAVX512:
		maxAVX512(steps, sources, weights, dst, src)
	case hasAVX2:
		maxAVX2(steps, sources, weights, dst, src)
	default:
		maxPortable(steps, sources, weights, dst, src)
	}
}

func project(s *Strip) {
	if hasAVX2 {
		projectAVX2(s)
	} else {
		projectPortable(s)
	}
}

//go:noescape
func addAVX512(steps []step, sources []uint32, weights []float32, dst, src []Row32)

//go:noescape
func addAVX2(steps []step, sources []uint32, weights []float32, dst, src []Row32)

//go:noescape
func maxAVX512(steps []step, sources []uint32, weights []float64, dst, src []Row64)

//go:noescape
func maxAVX2(steps []step, sources []uint32, weights []float64, dst, src []Row64)

//go:noescape
func projectAVX2(s *Strip)

func blend(mean, rows []Row32, share float32) {
	if hasAVX2 {
		blendAVX2(mean, rows, share)
	} else {
		blendPortable(mean, rows, share)
	}
}

//go:noescape
func blendAVX2(mean, rows []Row32, share float32)

func rankOne(matrix, column, row []float64) {
	switch {
	case hasAVX512:
		rankOneAVX512(matrix, column, row)
	case hasAVX2:
		rankOneAVX2(matrix, column, row)
	default:
		rankOnePortable(matrix, column, row)
	}
}

func multiply(dst, matrix, vector []float64) {
	if hasAVX2 {
		multiplyAVX2(dst, matrix, vector)
	} else {
		multiplyPortable(dst, matrix, vector)
	}
}

//go:noescape
func rankOneAVX512(matrix, column, row []float64)

//go:noescape
func rankOneAVX2(matrix, column, row []float64)

//go:noescape
func multiplyAVX2(dst, matrix, vector []float64)

func addWide(steps []step, sources []uint32, weights []float32, dst, src []Row32) {
	switch {
	case hasAVX512:
		addWideAVX512(steps, sources, weights, dst, src)
	case hasAVX2:
		addWideAVX2(steps, sources, weights, dst, src)
	default:
		addWidePortable(steps, sources, weights, dst, src)
	}
}

//go:noescape
func addWideAVX512(steps []step, sources []uint32, weights []float32, dst, src []Row32)

//go:noescape
func addWideAVX2(steps []step, sources []uint32, weights []float32, dst, src []Row32)
