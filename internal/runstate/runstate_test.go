package runstate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/root"
	"ocx/internal/tool"
)

func newRoot(t *testing.T) root.Dir {
	t.Helper()
	dir := root.Dir(t.TempDir())
	must(t, dir.Make())
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFile(t *testing.T) {
	file := Folder(t.TempDir()).Cursor()
	for _, write := range []func(Cursor) error{file.Jot, file.Save} {
		must(t, file.Remove())
		if got, err := file.Load(); !cmp.Equal(got, Cursor{}) || err != nil {
			t.Errorf("a missing record loads as %v, %v", got, err)
		}
		want := Cursor{Begun: true, After: "abc"}
		must(t, write(want))
		if got, err := file.Load(); !cmp.Equal(got, want) || err != nil {
			t.Errorf("loaded %v, %v", got, err)
		}
	}
	for content, want := range map[string]string{"": "", `{"version":2,"data":[]}`: "upgrade OCX", `{"vers`: "damaged"} {
		must(t, os.WriteFile(string(file), []byte(content), 0o600))
		if _, err := file.Load(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q loads with %v, want %q", content, err, want)
		}
	}
}

func TestSettings(t *testing.T) {
	dir := newRoot(t)
	defaults, err := LoadSettings(dir)
	must(t, err)
	for content, want := range map[string]string{
		"\uFEFF{\r\n \"slots\": 3\r\n}\r\n": "",
		`{"version":1,"slots":3}`:           "",
		`{"Slots":3}`:                       `did you mean "slots"?`,
		`{"slots":"3"}`:                     "whole number",
		`{"slots":0}`:                       "1 or more",
		`{"host_uid":0}`:                    "other than root",
		`{"namespaces":"no"}`:               "true or false",
		`{"version":2}`:                     "version 2",
		`slots=3`:                           "line 1, column 1",
	} {
		must(t, os.WriteFile(filepath.Join(dir.Settings(), "node.json"), []byte(content), 0o600))
		got, err := LoadSettings(dir)
		if want == "" {
			want := defaults
			want.Slots = 3
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Errorf("%q: %v\n%s", content, err, diff)
			}
		} else if err == nil || !strings.Contains(err.Error(), want) || tool.FixOf(err) == "" {
			t.Errorf("%q gave %v, want %q and a fix", content, err, want)
		}
	}
}

func TestCloneCodeLasts(t *testing.T) {
	dir := newRoot(t)
	first, err := CloneCode(t.Context(), dir)
	must(t, err)
	again, err := CloneCode(t.Context(), dir)
	must(t, err)
	if first != again || len(first) != 40 || !IsHash(first) {
		t.Errorf("the codes are %q and %q", first, again)
	}
}

func TestBellTellsWhetherADaemonListens(t *testing.T) {
	dir := newRoot(t)
	before := RingBell(dir)
	bell, err := OpenBell(dir)
	must(t, err)
	during := RingBell(dir)
	_, err = bell.Read(make([]byte, 1))
	must(t, errors.Join(err, bell.Close()))
	if after := RingBell(dir); before || !during || after {
		t.Errorf("before, during and after a daemon it rang %v, %v, %v", before, during, after)
	}
}

func TestACapThatANodeCannotKeepIsRefused(t *testing.T) {
	dir := newRoot(t)
	must(t, os.MkdirAll(dir.Settings(), 0o700))
	must(t, os.WriteFile(filepath.Join(dir.Settings(), "r-senders.json"), []byte(`{"limits": {"cost_per_day": 5}}`), 0o600))
	if _, err := LoadRSenders(dir); err == nil || !strings.Contains(err.Error(), "ocx budget") {
		t.Errorf("got %v, want a refusal that names the way to cap spending", err)
	}
}
