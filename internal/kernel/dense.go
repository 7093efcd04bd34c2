package kernel

// Chunk is how many float64 values the dense kernels take at a time. Their rows are multiples of it.
const Chunk = 8

// RankOne adds column·rowᵀ to a matrix that is stored row by row. It skips rows whose factor is 0.
func RankOne(matrix, column, row []float64) {
	if denseRunnable(matrix, column, row) {
		rankOne(matrix, column, row)
	}
}

// Multiply stores matrix·vector in dst.
func Multiply(dst, matrix, vector []float64) {
	if denseRunnable(matrix, dst, vector) {
		multiply(dst, matrix, vector)
	}
}

func denseRunnable(matrix, column, row []float64) bool {
	if len(row)%Chunk != 0 || len(matrix) < len(column)*len(row) {
		panic("kernel: a dense matrix is out of range")
	}
	return len(column) > 0 && len(row) > 0
}

func rankOnePortable(matrix, column, row []float64) {
	for r, factor := range column {
		target := matrix[r*len(row):][:len(row)]
		for j := 0; j < len(row) && factor != 0; j++ {
			target[j] += factor * row[j]
		}
	}
}

func multiplyPortable(dst, matrix, vector []float64) {
	for r := range dst {
		sum := 0.0
		for j, entry := range matrix[r*len(vector):][:len(vector)] {
			sum += entry * vector[j]
		}
		dst[r] = sum
	}
}

// AddScaled adds scale × values to dst, at any length.
func AddScaled(dst []float64, scale float64, values []float64) {
	whole := len(values) / Chunk * Chunk
	RankOne(dst[:whole], []float64{scale}, values[:whole])
	for j, value := range values[whole:] {
		dst[whole+j] += scale * value
	}
}
