package merge

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
)

// files is a tree: content by name. Content may start with "x:" for a program or "l:" for a link, and a
// name may be "OLD=>NEW" for a recorded rename.
type files map[string]string

// A history composes check-ins, and stores them all with one push.
type history struct {
	t      *testing.T
	repo   *fossil.Repo
	unsent [][]byte
}

func newHistory(t *testing.T) *history { return &history{t: t, repo: fossiltest.New(t)} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func splitPerm(content string) (perm, rest string) {
	if strings.HasPrefix(content, "x:") || strings.HasPrefix(content, "l:") {
		return content[:1], content[2:]
	}
	return "", content
}

func (h *history) commit(tree files, parents ...string) string {
	a := artifact.Artifact{Kind: artifact.Checkin, Comment: "work", Date: time.Unix(1e9+int64(len(h.unsent)), 0), User: fossiltest.Admin, Parents: parents}
	for name, content := range tree {
		f := artifact.File{Name: name}
		if from, to, renamed := strings.Cut(name, "=>"); renamed {
			f.OldName, f.Name = from, to
		}
		f.Perm, content = splitPerm(content)
		f.Hash = artifact.Hash([]byte(content))
		a.Files, h.unsent = append(a.Files, f), append(h.unsent, []byte(content))
	}
	h.unsent = append(h.unsent, a.Encode())
	return artifact.Hash(a.Encode())
}

func (h *history) push() { must(h.t, h.repo.Push(h.t.Context(), fossiltest.Admin, h.unsent)) }

// merged returns the tree of a merge, or its conflicts as a tree of clashes.
func (h *history) merged(ours, theirs string) files {
	r, err := Merge(h.t.Context(), h.repo, ours, theirs)
	must(h.t, err)
	got, fresh := files{}, map[string][]byte{}
	for _, c := range r.Conflicts {
		got[c.Path] = string(c.Clash)
	}
	for _, b := range r.Blobs {
		fresh[b.Hash] = b.Content
	}
	for _, f := range r.Files {
		content, ok := fresh[f.Hash]
		if !ok {
			content, err = h.repo.Content(h.t.Context(), f.Hash)
			must(h.t, err)
		}
		got[strings.TrimPrefix(f.OldName+"=>"+f.Name, "=>")] = strings.TrimPrefix(f.Perm+":", ":") + string(content)
	}
	return got
}

func TestMerge(t *testing.T) {
	const text, top, bottom, both = "1\n2\n3\n", "one\n2\n3\n", "1\n2\nthree\n", "one\n2\nthree\n"
	post := string((&artifact.Artifact{Kind: artifact.Forum, Date: time.Unix(1e9, 0), User: "admin", Title: "T", Text: "words"}).Encode())
	f := func(content string) files { return files{"f": content} }
	cases := map[string]struct{ base, ours, theirs, want files }{
		"separate lines":    {f(text), f(top), f(bottom), f(both)},
		"mode and text":     {f(text), f("x:" + text), f(bottom), f("x:" + bottom)},
		"adds and deletes":  {files{"a": "a", "b": "b", "c": "c"}, files{"a": "a", "d": "d", "f": "f"}, files{"b": "b", "e": "e", "f": "f"}, files{"d": "d", "e": "e", "f": "f"}},
		"they rename":       {f(text), f(top), files{"f=>g": bottom}, files{"f=>g": both}},
		"we rename":         {f(text), files{"f=>g": top}, f(bottom), files{"g": both}},
		"unrecorded rename": {f(text), f(top), files{"g": text}, files{"f=>g": top}},
		"one moves a link":  {f("l:a"), f("l:a"), f("l:b"), f("l:b")},
		"one side's binary": {f("\x00a"), f("x:\x00a"), f("\x00b"), f("x:\x00b")},
		"file to folder":    {f(text), f(text), files{"f/g": top}, files{"f/g": top}},
		"same line":         {f(text), f(top), f("uno\n2\n3\n"), f(string(SameLines))},
		"both add":          {nil, f(top), f(bottom), f(string(BothAdded))},
		"rename onto a new": {files{"g": text}, files{"g": text, "f": top}, files{"g=>f": text}, f(string(BothAdded))},
		"two renames":       {f(text), files{"f=>g": text}, files{"f=>h": text}, f(string(BothRenamed))},
		"delete and edit":   {f(text), nil, f(top), f(string(DeletedEdited))},
		"delete and rename": {f(text), files{"f=>g": text}, nil, f(string(DeletedEdited))},
		"file and folder":   {nil, f("l:/etc"), files{"f/a/b": top}, f(string(FileFolder))},
		"binary":            {f("\x00" + text), f("\x00" + top), f("\x00" + bottom), f(string(NotText))},
		"link and edit":     {f(text), f("l:" + text), f(top), f(string(NotText))},
		"becomes a post":    {f("a\n" + post + "b\n"), f(post + "b\n"), f("a\n" + post), f(string(LikeArtifact))},
	}
	h, tips := newHistory(t), map[string][2]string{}
	for name, c := range cases {
		base := h.commit(c.base)
		tips[name] = [2]string{h.commit(c.ours, base), h.commit(c.theirs, base)}
	}
	// One side undoes a change after each has merged the other.
	root := h.commit(f(text))
	left, right := h.commit(f(top), root), h.commit(files{"f": text, "g": "g"}, root)
	joined := files{"f": top, "g": "g"}
	crossed, undone := h.commit(joined, left, right), maps.Clone(joined)
	undone["f"] = text
	recrossed := h.commit(joined, right, left)
	undoing := h.commit(undone, recrossed)
	h.push()

	for name, c := range cases {
		if diff := cmp.Diff(c.want, h.merged(tips[name][0], tips[name][1])); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	if diff := cmp.Diff([]files{joined, f(string(Ambiguous))}, []files{h.merged(crossed, recrossed), h.merged(crossed, undoing)}); diff != "" {
		t.Errorf("with two bases:\n%s", diff)
	}
	if _, err := Merge(t.Context(), h.repo, root, tips["binary"][0]); !errors.Is(err, ErrUnrelated) {
		t.Errorf("unrelated check-ins gave %v", err)
	}
}

func TestMergeText(t *testing.T) {
	for _, c := range []struct{ name, base, ours, theirs, want string }{
		{"the same edit once", "a\nb\nc\nd\n", "A\nb\nc\nd\n", "A\nb\nc\nD\n", "A\nb\nc\nD\n"},
		{"both ends", "a\nb\n", "0\na\nb\n", "a\nb\nc", "0\na\nb\nc"},
		{"CRLF and Latin-1", "\xe9\r\nb\r\nc", "\xe8\r\nb\r\nc", "\xe9\r\nb\r\nC", "\xe8\r\nb\r\nC"},
		{"lines like a patch", "@@ a\n\\ b\n--- c\n", "@@ A\n\\ b\n--- c\n", "@@ a\n\\ b\n+++ c\n", "@@ A\n\\ b\n+++ c\n"},
		{"neighbours", "a\nb\n", "A\nb\n", "a\nB\n", ""},
		{"one place", "a\n", "a\nb\n", "a\nc\n", ""},
		{"from nothing", "", "a\n", "b\n", ""},
		{"inside a deletion", "a\nb\nc\nd\ne\n", "a\n", "a\nb\nc\nD\ne\n", ""},
	} {
		got, ok := mergeText([]byte(c.base), []byte(c.ours), []byte(c.theirs))
		if string(got) != c.want || ok != (c.want != "") {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, ok, c.want)
		}
	}
}
