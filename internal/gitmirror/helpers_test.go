package gitmirror_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/gitmirror"
	"ocx/internal/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func quiet(string, ...any) {}

// sh runs a script in a folder. In it, "c NAME" commits a file of that name.
func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `c() { echo "$1" >"$1"; git add .; git commit -qm "$1"; }; `+script)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Zoë Ünal", "GIT_AUTHOR_EMAIL=zoe@example.org", "GIT_COMMITTER_NAME=Ann", "GIT_COMMITTER_EMAIL=ann@example.org"}, env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// A project is an imported repository and its upstream.
type project struct {
	*record.Record
	t        *testing.T
	upstream string
	report   gitmirror.Report
}

func imported(t *testing.T, script string) *project { return importedTo(t, 0, script) }

func importedTo(t *testing.T, depth int, script string) *project {
	t.Helper()
	p := &project{t: t, upstream: t.TempDir()}
	sh(t, p.upstream, script)
	path := filepath.Join(t.TempDir(), "p.fossil")
	p.report = must(gitmirror.Import(t.Context(), gitmirror.Source{Location: p.upstream}, depth, path, fossiltest.Admin, quiet))
	p.Record = must(record.Open(t.Context(), path))
	t.Cleanup(func() { p.Close() })
	return p
}

// git runs a script upstream, with the mirror's path in $M.
func (p *project) git(script string) string {
	p.t.Helper()
	return sh(p.t, p.upstream, script, "M="+gitmirror.Dir(p.Repo))
}

// mirror exports, and runs a script in the mirror.
func (p *project) mirror(script string) string {
	p.t.Helper()
	p.export()
	return sh(p.t, gitmirror.Dir(p.Repo), script)
}

func (p *project) export() (done gitmirror.Exported) {
	p.t.Helper()
	check(p.t, gitmirror.With(p.t.Context(), p.Repo, func(m *gitmirror.Mirror) (err error) {
		done, err = m.Export(p.t.Context())
		return err
	}))
	return done
}

func (p *project) update() gitmirror.Report {
	return must(gitmirror.Update(p.t.Context(), p.Record, gitmirror.Source{}, quiet))
}

func (p *project) tip(name string) string { return must(p.Repo.Checkin(p.t.Context(), name)) }

func (p *project) files(name string) []artifact.File {
	return must(p.Repo.Files(p.t.Context(), p.tip(name)))
}

// summary returns the branch of a check-in and the names of its files.
func (p *project) summary(name string) string {
	text := must(p.Repo.Branch(p.t.Context(), p.tip(name))) + ":"
	for _, f := range p.files(name) {
		text += " " + f.Name
	}
	return text
}

// compose returns a check-in on a branch that has its parents' files and these, each holding its name as "c" would write it.
func (p *project) compose(branch string, parents []string, names ...string) (a *artifact.Artifact, contents [][]byte) {
	a = &artifact.Artifact{Kind: artifact.Checkin, Comment: "Work", User: "dana <x>", Date: time.Now()}
	files := map[string]artifact.File{}
	for _, parent := range parents {
		a.Parents = append(a.Parents, p.tip(parent))
		for _, f := range p.files(parent) {
			files[f.Name] = f
		}
	}
	for _, name := range names {
		contents = append(contents, []byte(name+"\n"))
		files[name] = artifact.File{Name: name, Hash: artifact.Hash([]byte(name + "\n"))}
	}
	for _, f := range files {
		f.OldName = ""
		a.Files = append(a.Files, f)
	}
	if was := must(p.Repo.Branch(p.t.Context(), a.Parents[0])); was != branch {
		a.Tags = []artifact.Tag{{Op: '*', Name: "branch", Target: "*", Value: branch}, {Op: '*', Name: "sym-" + branch, Target: "*"}, {Op: '-', Name: "sym-" + was, Target: "*"}}
	}
	return a, contents
}

func (p *project) push(contents ...[]byte) {
	p.t.Helper()
	check(p.t, p.Repo.Push(p.t.Context(), fossiltest.Admin, contents))
}

// commit commits files on top of one check-in.
func (p *project) commit(branch, parent string, names ...string) {
	a, contents := p.compose(branch, []string{parent}, names...)
	p.push(append(contents, a.Encode())...)
}

func (p *project) land(branch string) {
	a, _ := p.compose(fossil.Trunk, []string{fossil.Trunk, branch})
	p.push(a.Encode())
}

// inStep fails unless trunk is one line that ends in upstream's commit, and the mirror has no other on it.
func (p *project) inStep() {
	p.t.Helper()
	same(p.t, p.mirror("git rev-parse main"), p.git("git rev-parse main"))
	same(p.t, p.summary(fossil.Trunk), strings.Join(strings.Fields("trunk: "+p.git("git ls-tree -r --name-only main")), " "))
	leaves := fossiltest.NewDir(p.t).Run("sql", "-R", p.Repo.Path, "--readonly",
		`SELECT count(*) FROM leaf JOIN tagxref USING(rid) JOIN tag USING(tagid) WHERE tagname = 'branch' AND value = 'trunk'`)
	same(p.t, strings.TrimSpace(leaves), "1")
	same(p.t, p.update(), gitmirror.Report{Upstream: p.upstream})
}
