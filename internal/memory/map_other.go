//go:build !unix

package memory

import "os"

// Map returns nil on this system, so the file is read.
func Map(*os.File, int64, int) []byte { return nil }
