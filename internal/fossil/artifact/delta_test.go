package artifact

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

func TestApplyDelta(t *testing.T) {
	source := strings.Repeat("The quick brown fox.\n", 20) + "The end.\n"
	target := "First.\n" + source[:300] + "\x00\xff" + source[310:]
	dir := t.TempDir()
	for name, content := range map[string]string{"source": source, "target": target} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "fossil", "test-delta-create", "source", "target", "-")
	cmd.Dir, cmd.Env = dir, []string{"FOSSIL_HOME=" + dir}
	delta, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}

	if got, err := ApplyDelta([]byte(source), delta, len(target)); err != nil || string(got) != target {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ApplyDelta([]byte(source), delta, len(target)-1); err == nil {
		t.Error("went past the limit")
	}
	if _, err := ApplyDelta([]byte(strings.ToUpper(source)), delta, len(target)); err == nil {
		t.Error("applied to the wrong source")
	}
	for n := range delta {
		if _, err := ApplyDelta([]byte(source), delta[:n], len(target)); err == nil {
			t.Errorf("applied %q, which is cut short", delta[:n])
		}
	}
}

func FuzzApplyDelta(f *testing.F) {
	for _, delta := range []string{"0\n0;", "4\n2@0,2:\x00\x011;", "4\n4@3~~~~~,0;", "~~~~~~~~~~~~\n", "2\n4:abcd0;"} {
		f.Add([]byte("\x00\x00ab"), []byte(delta))
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, source, delta []byte) {
		out, err := ApplyDelta(source, delta, 1000)
		if size, _, _ := deltaNumber(delta); err == nil && (int64(len(out)) != size || size > 1000) {
			t.Errorf("made %d bytes of a delta that states %d", len(out), size)
		}
	}))
}
