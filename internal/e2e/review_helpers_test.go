package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
)

// A historian composes check-ins, and pushes them as another Fossil client would.
type historian struct {
	*ocxtest.Project
	t        *testing.T
	root     string
	files    map[string]map[string]string // of each check-in
	unpushed [][]byte
	date     time.Time
}

func newHistorian(t *testing.T, p *ocxtest.Project) *historian {
	t.Helper()
	root, err := p.Repo.Checkin(t.Context(), "trunk")
	ocxtest.Must(t, err)
	return &historian{Project: p, t: t, root: root, files: map[string]map[string]string{}, date: time.Now().UTC().Truncate(time.Millisecond)}
}

func (h *historian) add(a *artifact.Artifact) string {
	h.date = h.date.Add(time.Millisecond)
	a.Date, a.User = h.date, "whoever"
	h.unpushed = append(h.unpushed, a.Encode())
	return artifact.Hash(a.Encode())
}

// commit composes a check-in on parents, which are separated by spaces. It starts a branch if one is
// named. Changes are pairs of a name and a content, which is empty to remove the file.
func (h *historian) commit(parents, branch, comment string, changes ...string) string {
	a := &artifact.Artifact{Kind: artifact.Checkin, Comment: comment, Parents: strings.Fields(parents)}
	files := map[string]string{}
	maps.Copy(files, h.files[a.Parents[0]])
	for change := range slices.Chunk(changes, 2) {
		files[change[0]] = change[1]
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if content := []byte(files[name]); len(content) > 0 {
			a.Files, h.unpushed = append(a.Files, artifact.File{Name: name, Hash: artifact.Hash(content)}), append(h.unpushed, content)
		}
	}
	if branch != "" {
		a.Tags = []artifact.Tag{{Op: '*', Name: "branch", Target: "*", Value: branch}, {Op: '*', Name: "sym-" + branch, Target: "*"}}
	}
	hash := h.add(a)
	h.files[hash] = files
	return hash
}

// tag composes a tag, whose name starts with its sign.
func (h *historian) tag(checkin, name, value string) {
	h.add(&artifact.Artifact{Kind: artifact.Control, Tags: []artifact.Tag{{Op: name[0], Name: name[1:], Target: checkin, Value: value}}})
}

// push sends all that has been composed, in one push from login.
func (h *historian) push(login string) {
	h.t.Helper()
	ocxtest.Must(h.t, h.Repo.Push(h.t.Context(), login, h.unpushed))
	h.unpushed = nil
}

// ci returns a check-in's ci tag as Fossil has it, or "".
func (h *historian) ci(checkin string) string {
	return strings.Join(h.Query(`SELECT value FROM tagxref JOIN tag USING (tagid) JOIN blob USING (rid)
		WHERE tagname = 'ci' AND tagtype > 0 AND uuid = ?`, checkin), "")
}

// queue returns the comment and the CI state of each check-in that waits for an audit.
func (h *historian) queue(args ...string) string {
	type waiting struct{ Comment, CI string }
	var all []string
	for _, c := range ocxtest.Call[struct{ Checkins []waiting }](h.Project, append([]string{"unaudited"}, args...)...).Checkins {
		all = append(all, strings.TrimSuffix(c.Comment+"="+c.CI, "=none"))
	}
	return strings.Join(all, ", ")
}

func (h *historian) wantQueue(why, want string, args ...string) {
	h.t.Helper()
	if got := h.queue(args...); got != want {
		h.t.Errorf("%s: the queue holds %q, want %q", why, got, want)
	}
}

func testsThatRun(script string) string {
	return `{"tests": [{"name": "unit", "command": ["sh", "-c", "` + script + `"]}]}`
}
