package release

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const green = "green at 2027-01-02T03:04:05Z: all passed"

func fails(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one that holds %q", err, part)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gather(inventory, gate string) (Release, error) {
	files := map[string]string{InventoryFile: inventory, GateFile: gate, "app": "text"}
	return Gather("0123456789ab", "app", func(file string) ([]byte, error) {
		if text, found := files[file]; found {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
}

func TestGatherTakesFilesAsPeopleSaveThem(t *testing.T) {
	sum := hash([]byte("text"))
	want := Release{Name: "0123456789ab", Program: "app", Gate: green, Files: map[string][]byte{"app": []byte("text")}}
	for _, c := range [][2]string{
		{sum + "  app\n", green + "\n"},
		{sum + " *app", green},
		{"\ufeff" + strings.ToUpper(sum) + "  ./app\r\n\r\n", "\ufeff" + green + "\r\n\r\n"},
		{sum + "  app\n" + hash([]byte(green)) + "  gate.txt\n", green},
	} {
		got, err := gather(c[0], c[1])
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", c, err, diff)
		}
	}
}

func TestGatherRefuses(t *testing.T) {
	sum := hash([]byte("text"))
	line, many := sum+"  app\n", ""
	for i := range maxFiles {
		many += sum + "  " + strings.Repeat("f", i+1) + "\n"
	}
	for _, c := range []struct{ inventory, gate, want string }{
		{line, "red at noon: 1 failure", "not green"},
		{line, "", "not green"},
		{line, "green at noon", "one line"},
		{line, green + "\nred at noon: 1 failure", "one line"},
		{hash(nil) + "  app", green, "has the SHA-256 " + sum},
		{"", green, "does not list the program"},
		{"abc  app", green, "sha256sum would not write"},
		{line + line, green, "twice"},
		{line + sum + "  ../app", green, "cannot name"},
		{line + sum + "  /etc/passwd", green, "cannot name"},
		{line + sum + "  .previous", green, "cannot name"},
		{line + sum + "  release.txt", green, "cannot name"},
		{line + sum + "  other", green, "does not exist"},
		{line + many, green, "limit of 32 files"},
	} {
		_, err := gather(c.inventory, c.gate)
		fails(t, err, c.want)
	}
	_, err := Gather("../../../tmp", "app", nil)
	fails(t, err, "no release's name")
}

func TestCheckMachine(t *testing.T) {
	self, err := os.ReadFile("/bin/sh")
	must(t, err)
	must(t, Release{Files: map[string][]byte{"native": self, "script": []byte("#!/bin/sh\n")}}.CheckMachine())
	const machineAt = 18
	foreign := bytes.Clone(self)
	binary.LittleEndian.PutUint16(foreign[machineAt:], uint16(elf.EM_RISCV))
	fails(t, Release{Files: map[string][]byte{"app": foreign}}.CheckMachine(), "built for EM_RISCV")
}

func TestPlans(t *testing.T) {
	own, err := ReadPlan("../..", OCX)
	if err != nil || own.File != "bin/ocx" || len(own.Checks) == 0 {
		t.Errorf("OCX's own plan is %+v: %v", own, err)
	}
	top := t.TempDir()
	read := func(text string) (Plan, error) {
		must(t, os.WriteFile(filepath.Join(top, PlanFile), []byte(text), 0o600))
		return ReadPlan(top, "app")
	}
	for text, want := range map[string]string{
		`{"version": 2, "releases": []}`: "version 2",
		`{}`:                             "lists no",
		`{"releases": [{"name": "app", "file": "x", "check": []}]}`:                  "check",
		`{"releases": [{"name": "app", "file": "../x"}]}`:                            "below the project's top",
		`{"releases": [{"name": "a..b", "file": "x"}]}`:                              "cannot name",
		`{"releases": [{"name": "apps", "file": "x"}]}`:                              "apps",
		`{"releases": [{"name": "app", "file": "x"}, {"name": "app", "file": "y"}]}`: "two releases",
	} {
		_, err := read(text)
		fails(t, err, want)
	}
	plan, err := read("\ufeff{\"releases\":\r\n[{\"name\": \"app\", \"file\": \"./site/\"}]}\r\n")
	must(t, err)
	_, err = plan.Product(top)
	fails(t, err, "no such file")
	must(t, os.Mkdir(filepath.Join(top, "site"), 0o700))
	must(t, os.Symlink("/etc/passwd", filepath.Join(top, "site", "link")))
	_, err = plan.Product(top)
	fails(t, err, "site/link is no regular file")
}
