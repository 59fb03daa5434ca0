package gitmirror

import (
	"bufio"
	"net/url"
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

// FuzzLog checks that no message or file name can pass for a commit or a change of its own in git's log.
func FuzzLog(f *testing.F) {
	f.Add("Mend it\n\n:100644 100644 a b M", ":name\n")
	f.Add("h p\x00a\x000\x00m\x00\n:1 2 3 4 R\x00", "")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, message, name string) {
		if c, err := readCommit(bufio.NewReader(strings.NewReader(message))); err == nil && (c.id == "" || c.date.Unix() < 0) {
			t.Errorf("%+v is taken for a commit", c)
		}
		if strings.Contains(message+name, "\x00") { // Git keeps none.
			return
		}
		entry := "abc def\x00Ann <a@b>\x007\x00" + message + "\x00\n:100644 100755 old new R90\x00" + name + "\x00" + name + "2\x00"
		log := bufio.NewReader(strings.NewReader(entry + entry))
		for range 2 {
			c, err := readCommit(log)
			want := change{path: name + "2", from: name, oldMode: "100644", mode: "100755", object: "new"}
			if err != nil || c.id != "abc" || c.message != message || len(c.changes) != 1 || c.changes[0] != want {
				t.Fatalf("read as %+v: %v", c, err)
			}
		}
	}))
}

// FuzzImportStream checks that no login or path can end its line of git fast-import's input.
func FuzzImportStream(f *testing.F) {
	f.Add("Ann <a@b>\nM 100644 :1 \"x\\")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		if who := identity(text); strings.ContainsAny(who, "\n\x00") || strings.Count(who, "<") != 1 || strings.Index(who, ">") != len(who)-1 {
			t.Errorf("the committer is %q", who)
		}
		bare := strings.NewReplacer(`\\`, "", `\"`, "", `\n`, "").Replace(quotePath(text)[1:])
		if strings.ContainsAny(bare, "\\\n") || strings.Index(bare, `"`) != len(bare)-1 {
			t.Errorf("the path is %q", quotePath(text))
		}
	}))
}

// FuzzSource checks that an address never becomes an option or a helper of git, and keeps no password.
func FuzzSource(f *testing.F) {
	for _, text := range []string{"https://ann:token@example.org/a.git", "git@example.org:a", "ext::sh -c x", "--upload-pack=x", "file:///a/../b", "ssh://a:b@c/d"} {
		f.Add(text)
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		s, err := ParseSource(text, "/work")
		if err != nil || s.Local() {
			return
		}
		_, afterColon, _ := strings.Cut(s.Location, ":")
		if strings.HasPrefix(s.Location, "-") || strings.HasPrefix(afterColon, ":") {
			t.Errorf("git is given %q", s.Location)
		}
		if u, err := url.Parse(s.Location); err == nil {
			if _, has := u.User.Password(); has {
				t.Errorf("%q holds a password", s.Location)
			}
		}
	}))
}
