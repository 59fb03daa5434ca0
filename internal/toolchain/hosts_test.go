package toolchain

import (
	"encoding/pem"
	"strings"
	"testing"
)

func TestABundleIsCopiedUpTo32KiB(t *testing.T) {
	home := machine(t, map[string]string{"bin/npm": `echo '{"cafile": "'$HOME'/ca.pem"}'`})
	one := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("public")}))
	draft := func(n int) Draft {
		write(t, home+"/ca.pem", strings.Repeat(one, n))
		return projectOf(map[string]string{"package.json": "{}"}).Draft(t.Context())
	}
	most := 32 << 10 / len(one)
	same(t, "bytes copied", len(draft(most).Files["/ocx/npm-cafile.pem"]), most*len(one))
	d := draft(most + 1)
	same(t, "bytes copied", len(d.Files["/ocx/npm-cafile.pem"]), 0)
	notes(t, d, "no bundle of at most 32")
}
