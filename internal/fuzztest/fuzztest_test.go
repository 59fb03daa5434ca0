package fuzztest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestVariantsAreManyAndAlwaysTheSame(t *testing.T) {
	t.Setenv(variable, "200")
	inputs := func() (tried []string) {
		Varied(func(_ *testing.T, text string, data []byte, size uint8, on bool) {
			tried = append(tried, fmt.Sprintf("%q %q %d %t", text, data, size, on))
			clear(data)
		})(t, "some words", []byte("some bytes"), 3, false)
		return tried
	}
	first, second := inputs(), inputs()
	if len(first) != 201 || first[0] != `"some words" "some bytes" 3 false` || !slices.Equal(first, second) {
		t.Fatalf("it tried %q, and then %q", first, second)
	}
	slices.Sort(first)
	if distinct := len(slices.Compact(first)); distinct < 150 {
		t.Errorf("only %d of 201 inputs differ", distinct)
	}
}

func TestAFailureNamesItsInput(t *testing.T) {
	const inChild = "OCX_FUZZTEST_CHILD"
	if os.Getenv(inChild) != "" {
		Varied(func(_ *testing.T, text string) { _ = text[0] })(t, "ab")
		return
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), inChild+"=1", variable+"=200")
	out, err := child.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "index out of range") || !strings.Contains(string(out), `f.Add("")`) {
		t.Errorf("it ended with %v, and said:\n%s", err, out)
	}
}
