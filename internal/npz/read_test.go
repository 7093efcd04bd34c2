package npz

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zip"
)

// FuzzArray changes an array inside a sound archive, so that checksums do not stop the fuzzer.
func FuzzArray(f *testing.F) {
	for _, descr := range []string{">f2", "<U1", "|S2", "<i4"} {
		header := "{'descr':'" + descr + "','fortran_order':True,'shape':(2,1)}"
		f.Add([]byte(magic + "\x01\x00" + string(rune(len(header))) + "\x00" + header + "abcdefgh"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var file bytes.Buffer
		packer := zip.NewWriter(&file)
		member, _ := packer.CreateHeader(&zip.FileHeader{Name: "P.npy"})
		_, _ = member.Write(content)
		_ = packer.Close()
		archive, err := Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			t.Fatal(err)
		}
		if array, err := archive.Array("P"); err == nil {
			if texts, err := array.Strings(t.Context()); err == nil && len(texts) != array.Len {
				t.Fatalf("%v gave %d elements", array, len(texts))
			}
		}
	})
}
