package release

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"ocx/internal/root"
)

const (
	first, second, third = "aaaaaaaaaaaa", "bbbbbbbbbbbb", "cccccccccccc"

	// rollerVariable makes the test binary roll a store back until it is killed.
	rollerVariable = "RELEASE_TEST_STORE"
)

func TestMain(m *testing.M) {
	for store := Store(os.Getenv(rollerVariable)); store != ""; {
		state, err := store.State()
		if err = errors.Join(err, store.Switch(context.Background(), OCX, state.Current, state.Previous)); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		fmt.Println("switched")
	}
	os.Exit(m.Run())
}

func stage(t *testing.T, s Store, name, text string) error {
	r := Release{Name: name, Program: OCX, Gate: green, Files: map[string][]byte{OCX: []byte(text)}}
	return s.Stage(t.Context(), r, func(string) error {
		if text == "smoke" {
			return errors.New("it smokes")
		}
		return nil
	})
}

// twoAccepted returns a store whose previous is first, and whose current and next are second. Each program holds its release's name.
func twoAccepted(t *testing.T, dir root.Dir) Store {
	s := Of(dir)
	must(t, errors.Join(stage(t, s, first, first), s.Switch(t.Context(), OCX, "", first)))
	must(t, errors.Join(stage(t, s, second, second), s.Switch(t.Context(), OCX, first, second)))
	return s
}

// holds checks the state, and that the links lead to it as any other program would follow them.
func holds(t *testing.T, s Store, want State) {
	t.Helper()
	if got, err := s.State(); err != nil || got != want {
		t.Fatalf("the state is %+v (%v), want %+v", got, err, want)
	}
	for link, name := range map[string]string{"current": want.Current, "previous": want.Previous, "staged/next": want.Next} {
		if text, err := os.ReadFile(s.path(link, OCX)); string(text) != name {
			t.Fatalf("%s leads to %q (%v), want %q", link, text, err, name)
		}
	}
}

func TestSwitching(t *testing.T) {
	dir := root.Dir(t.TempDir())
	if program, err := Program(dir); program != "" || err != nil || Of(dir).InUse() {
		t.Fatalf("an empty root has the program %q: %v", program, err)
	}
	s := twoAccepted(t, dir)
	holds(t, s, State{second, first, second})
	must(t, s.Switch(t.Context(), OCX, second, first))
	holds(t, s, State{first, second, second})
	fails(t, s.Switch(t.Context(), OCX, second, first), "meanwhile")
	must(t, s.Switch(t.Context(), OCX, first, second))
	holds(t, s, State{second, first, second})
	if program, err := Program(dir); program != filepath.Join(dir.Releases(), "staged", second, "ocx") {
		t.Errorf("the program is %q: %v", program, err)
	}

	fails(t, stage(t, s, third, "smoke"), "it smokes")
	fails(t, stage(t, s, first, "rebuilt"), "with other files")
	holds(t, s, State{second, first, second})
	must(t, errors.Join(stage(t, s, third, "an earlier build"), stage(t, s, third, third)))
	must(t, s.Switch(t.Context(), OCX, second, third))
	must(t, stage(t, s, second, second))
	holds(t, s, State{third, second, second})
	if _, err := os.Stat(s.Folder(first)); err == nil {
		t.Error("a release that nothing points to was kept")
	}

	must(t, os.WriteFile(filepath.Join(s.Folder(second), GateFile), nil, 0o600))
	fails(t, s.Switch(t.Context(), OCX, third, second), "damaged")
	must(t, os.WriteFile(s.path("format"), []byte("2\n"), 0o600))
	fails(t, stage(t, s, first, first), "upgrade OCX")
	holds(t, s, State{third, second, second})
}

// The store is put as a kill just before the last rename would leave it.
func TestASwitchThatStopsShortChangesNothing(t *testing.T) {
	s := twoAccepted(t, root.Dir(t.TempDir()))
	must(t, stage(t, s, third, third))
	must(t, link(filepath.Join("..", second), s.path("staged", third, ".previous")))
	must(t, os.Symlink(filepath.Join("staged", third), s.path(".link")))
	holds(t, s, State{second, first, third})
	must(t, s.Switch(t.Context(), OCX, second, first))
	must(t, s.Switch(t.Context(), OCX, first, third))
	holds(t, s, State{third, first, third})
}

func TestAKillLeavesCurrentAndPreviousTogether(t *testing.T) {
	s := twoAccepted(t, root.Dir(t.TempDir()))
	for round := range 20 {
		roller := exec.Command(os.Args[0])
		roller.Env = append(os.Environ(), rollerVariable+"="+string(s))
		out, err := roller.StdoutPipe()
		must(t, errors.Join(err, roller.Start()))
		line, _ := bufio.NewReader(out).ReadString('\n')
		time.Sleep(time.Duration(round) * 150 * time.Microsecond) // Each round hits another step.
		must(t, roller.Process.Kill())
		if err := roller.Wait(); line != "switched\n" {
			t.Fatalf("after a kill, the next switch said %q: %v", line, err)
		}
		if state, _ := s.State(); state.Current == first {
			holds(t, s, State{first, second, second})
		} else {
			holds(t, s, State{second, first, second})
		}
	}
}
