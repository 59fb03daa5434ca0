package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

// history returns a stream for git fast-import. Its first commit adds files of 80 lines, and each later one changes a line in three.
func history(count, commits int) *bytes.Buffer {
	var stream bytes.Buffer
	random := rand.New(rand.NewPCG(1, 2))
	line := func() string {
		return fmt.Sprintf("\tvalue%d := compute(%d, %d)", random.IntN(1000), random.Int(), random.IntN(100))
	}
	files := make([][]string, count)
	for i := range commits {
		message := fmt.Sprintf("Change number %d", i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Ann <ann@example.org> %d +0000\ndata %d\n%s\n", 1_600_000_000+i*600, len(message), message)
		changed := random.Perm(count)
		if i > 0 {
			changed = changed[:3]
		}
		for _, n := range changed {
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

// gitSource makes the git repository "source" in the project's home.
func gitSource(b *testing.B, p *ocxtest.Project, stream *bytes.Buffer) {
	cmd := shell(p, "git init -qb main source; cd source; git fast-import --quiet; git repack -qadf")
	cmd.Stdin = stream
	timed(b, cmd)
}

// BenchmarkImport measures `ocx project --from` on 5,000 commits, beside git's export piped into Fossil's import.
func BenchmarkImport(b *testing.B) {
	p := ocxtest.New(b)
	gitSource(b, p, history(300, 5000))
	var ours, floor []time.Duration
	for b.Loop() {
		floor = append(floor, timed(b, shell(p, "git -C source fast-export --all | fossil import --git --quiet floor.fossil; rm floor.fossil")))
		ours = append(ours, timed(b, p.Command("project", "p", "--from", "source")))
		ocxtest.Must(b, os.RemoveAll(filepath.Join(p.Root, "repos")))
	}
	report(b, ours, floor)
}
