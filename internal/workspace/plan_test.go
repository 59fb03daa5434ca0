package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/tool"
)

func TestPlace(t *testing.T) {
	dir := root.Dir("/srv/ocx")
	values := protocol.Run{}.Values().Set(protocol.VarRoot, dir.Workspaces()).Set(protocol.VarRun, "r")
	for at, want := range map[string]string{
		"$$root$$/a/$$run$$": "/srv/ocx/workspaces/a/r",
		"a/$$run$$":          "/srv/ocx/workspaces/a/r",
		"/scratch/$$run$$":   "/scratch/r",
		"/srv/ocx2":          "/srv/ocx2",
		"$$root$$":           "",
		"$$root$$/../runs/x": "",
		"../../elsewhere":    "",
		"/srv/ocx/runs":      "",
		"/srv":               "",
		"/":                  "",
	} {
		if got, err := place(dir, at, values); got != want || (err == nil) != (want != "") {
			t.Errorf("%s is placed at %q (%v), want %q", at, got, err, want)
		}
	}
}

func TestCheckRoot(t *testing.T) {
	private := t.TempDir()
	link := filepath.Join(private, "link")
	if err := os.Symlink("/usr/share", link); err != nil {
		t.Fatal(err)
	}
	if err := CheckRoot(root.Dir(private), filepath.Join(private, "node.json")); err != nil {
		t.Errorf("a private root: %v", err)
	}
	for dir, credentials := range map[string]string{"/usr/local/ocx": "", link + "/ocx": "", private: "/usr/local/etc/node.json"} {
		if err := CheckRoot(root.Dir(dir), credentials); err == nil || !strings.Contains(tool.FixOf(err), "out of /usr") {
			t.Errorf("a root at %s with credentials at %q gave %v", dir, credentials, err)
		}
	}
}
