package app

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists every package, from the ground up. None imports from a later row. A name covers the
// packages under it.
var layers = []struct{ name, packages string }{
	{"ground", "throttle systemd fossil sandbox slurm terminal redact store suggest ignore merge version textfile spare chat handover"},
	{"rules", "protocol authority pool price attention"},
	{"frame", "tool client root retry meter service"},
	{"server state", "vault record runsync"},
	{"features", "adopt oauth githint project gitmirror backup toolchain checkout card search meaning notify fleet battery release apps"},
	{"node", "runstate workspace gate watcher launch daemon"},
	{"tools", "tools"},
	{"doors", "local cli mcp api web live server manual agent"},
	{"wiring", "app"},
	{"tests", "ocxtest modeltest fuzztest e2e bench soak"},
}

// barred holds what a layer may not import although it lies below.
var barred = map[string][]string{
	"rules": {"fossil", "sandbox", "terminal", "store", "os", "net", "net/http", "os/exec", "database/sql"}, // They are pure.
	"node":  {"vault", "record", "runsync", "project"},                                                      // It reaches the server through client.
}

func layerOf(pkg string) int {
	top, _, _ := strings.Cut(pkg, "/")
	return slices.IndexFunc(layers, func(l struct{ name, packages string }) bool { return slices.Contains(strings.Fields(l.packages), top) })
}

func TestLayers(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("..", func(dir string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		if d.Name() == "testdata" {
			return filepath.SkipDir
		}
		pkg, _ := build.ImportDir(dir, 0) // A folder with no source has no imports.
		name := strings.TrimPrefix(dir, "../")
		own := layerOf(name)
		if own < 0 && len(pkg.GoFiles) > 0 {
			t.Errorf("%s is in no layer", name)
			return nil
		}
		for _, imported := range pkg.Imports {
			imported, ours := strings.CutPrefix(imported, "ocx/internal/")
			if checked++; ours && layerOf(imported) > own || slices.Contains(barred[layers[own].name], imported) {
				t.Errorf("%s, of the layer %q, may not import %s", name, layers[own].name, imported)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
