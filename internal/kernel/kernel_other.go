//go:build !amd64 || purego

package kernel

var (
	add      = addPortable
	maximum  = maxPortable
	project  = projectPortable
	blend    = blendPortable
	rankOne  = rankOnePortable
	multiply = multiplyPortable
)
