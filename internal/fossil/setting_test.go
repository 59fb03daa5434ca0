package fossil_test

import (
	"io/fs"
	"os"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
)

func TestGeneratedAgreesWithFossil(t *testing.T) {
	d := fossiltest.Checkout(t, fossiltest.New(t))
	for _, setting := range []string{"On", "u", "rt", "false"} {
		d.Run("settings", "manifest", setting)
		same(t, fossil.Generated(setting+"\r\n"), must(fs.Glob(os.DirFS(d.Path), "manifest*")))
	}
}
