package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

// history returns a stream for git fast-import. Each commit changes a line in three of 300 files.
func history(commits int) *bytes.Buffer {
	var stream bytes.Buffer
	random := rand.New(rand.NewPCG(1, 2))
	line := func() string {
		return fmt.Sprintf("\tvalue%d := compute(%d, %d)", random.IntN(1000), random.Int(), random.IntN(100))
	}
	files := make([][]string, 300)
	for i := range commits {
		message := fmt.Sprintf("Change number %d", i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Ann <ann@example.org> %d +0000\ndata %d\n%s\n", 1_600_000_000+i*600, len(message), message)
		for range 3 {
			n := random.IntN(len(files))
			for len(files[n]) < 80 {
				files[n] = append(files[n], line())
			}
			files[n][random.IntN(len(files[n]))] = line()
			text := strings.Join(files[n], "\n")
			fmt.Fprintf(&stream, "M 100644 inline src/part%d/file%d.go\ndata %d\n%s\n", n%20, n, len(text), text)
		}
	}
	return &stream
}

// BenchmarkImport measures `ocx project --from` on 5,000 commits, beside git's export piped into Fossil's import.
func BenchmarkImport(b *testing.B) {
	p := ocxtest.New(b)
	sh := func(script string, stdin *bytes.Buffer) time.Duration {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Stdin, cmd.Env = p.Home, stdin, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Home, "USER=admin"}
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		return time.Since(start)
	}
	sh("git init -qb main source; cd source; git fast-import --quiet; git repack -qadf", history(5000))
	var ours, floor []time.Duration
	for b.Loop() {
		floor = append(floor, sh("git -C source fast-export --all | fossil import --git --quiet floor.fossil; rm floor.fossil", new(bytes.Buffer)))
		start := time.Now()
		if out, err := p.Command("project", "p", "--from", "source").CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		ours = append(ours, time.Since(start))
		ocxtest.Must(b, os.RemoveAll(filepath.Join(p.Root, "repos")))
	}
	report(b, ours, floor)
}
