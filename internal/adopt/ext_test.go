package adopt

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheOriginalCGIOutlastsASecondAdoption(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "ocx2-cgi")
	if err := errors.Join(os.WriteFile(link, []byte("original"), 0o755), replace(link, "/first/ocx"), replace(link, "/second/ocx")); err != nil {
		t.Fatal(err)
	}
	if target, err := os.Readlink(link); target != "/second/ocx" {
		t.Errorf("the CGI is %q: %v", target, err)
	}
	if kept, err := os.ReadFile(filepath.Join(dir, ".ocx2-cgi.before")); string(kept) != "original" {
		t.Errorf("what is kept holds %q: %v", kept, err)
	}
}
