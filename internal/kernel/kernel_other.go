//go:build !amd64 || purego

package kernel

var (
	add      = addPortable
	addWide  = addWidePortable
	maximum  = maxPortable
	project  = projectPortable
	blend    = blendPortable
	rankOne  = rankOnePortable
	multiply = multiplyPortable
)
