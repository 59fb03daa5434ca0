package handover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain is also the program that hands over. Each copy behaves as its name says, in its folder.
func TestMain(m *testing.M) {
	if os.Getenv("HANDOVER_TEST") == "" {
		os.Exit(m.Run())
	}
	glance = 5 * time.Millisecond
	err := Run(context.Background(), Config{
		Log:    slog.Default(),
		Report: func(r Refusal) { write("refusal", filepath.Base(r.Program)+": "+r.Why) },
		Programs: func() (current, previous string, _ error) {
			current, _ = os.Readlink("current")
			previous, _ = os.Readlink("previous")
			return current, previous, nil
		},
	}, answerWithName)
	fmt.Fprintln(os.Stderr, err)
}

func answerWithName(ctx context.Context, p *Process) error {
	name := filepath.Base(os.Args[0])
	switch trial := os.Args[1] == "--dry-run"; {
	case name == "unfit", name == "fails" && !trial:
		return errors.New("cannot read the files")
	case name == "crashes", name == "panics" && !trial:
		panic("a bug")
	case name == "vanishes":
		return os.Remove(name)
	case trial:
		return nil
	}
	lock, err := p.Keep("lock", takeLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	l, err := p.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	child := exec.Command("cat") // It lasts until the test closes the pipe.
	child.Stdin = os.Stdin
	if err := child.Start(); err != nil {
		return err
	}
	write("child", fmt.Sprint(child.Process.Pid))
	write("address", l.Addr().String())
	p.Ready()
	for context.AfterFunc(ctx, func() { l.Close() }); ; {
		conn, err := l.Accept()
		if err != nil {
			return nil
		}
		fmt.Fprint(conn, name, " ", os.Getpid())
		conn.Close()
	}
}

func takeLock() (*os.File, error) {
	file, err := os.Create("lock")
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func write(name, text string) {
	check(os.WriteFile(name+".new", []byte(text), 0o700))
	check(os.Rename(name+".new", name))
}

func read(name string) string {
	text, _ := os.ReadFile(name)
	return string(text)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// point makes a link name a program, which is a copy of this one unless it exists.
func point(link, name string) {
	path, err := filepath.Abs(name)
	check(err)
	if _, err := os.Stat(name); err != nil {
		write(name, read("/proc/self/exe"))
	}
	check(os.Symlink(path, "link"))
	check(os.Rename("link", link))
}

type server struct {
	*exec.Cmd
	t     *testing.T
	stdin io.Closer
}

func start(t *testing.T) server {
	point("start", "installed")
	cmd := exec.Command("./installed", "serve")
	cmd.Env, cmd.Stderr = append(os.Environ(), "HANDOVER_TEST=1"), t.Output()
	stdin, err := cmd.StdinPipe()
	check(err)
	check(cmd.Start())
	t.Cleanup(func() { _, _, _ = stdin.Close(), cmd.Process.Kill(), cmd.Wait() })
	s := server{cmd, t, stdin}
	s.await("its address", func() bool { return read("address") != "" })
	return s
}

func (s server) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("still waiting for %s", what)
		}
	}
}

// is reports whether that program answers. Some program must, with the first one's pid, and hold the lock.
func (s server) is(name string) bool {
	s.t.Helper()
	if _, err := takeLock(); err == nil {
		s.t.Fatal("the lock was free")
	}
	conn, err := net.Dial("tcp", read("address"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close()
	answer, err := io.ReadAll(conn)
	who, same := strings.CutSuffix(string(answer), fmt.Sprint(" ", s.Process.Pid))
	if !same {
		s.t.Fatalf("the answer is %q (%v)", answer, err)
	}
	return who == name
}

func TestTheProcessGoesOnAsEachRelease(t *testing.T) {
	t.Chdir(t.TempDir())
	s := start(t)
	var children []string
	for _, name := range []string{"one", "two", "one"} {
		children = append(children, "/proc/"+read("child"))
		point("current", name)
		s.await(name, func() bool { return s.is(name) })
	}
	for _, child := range children {
		files, _ := filepath.Glob(child + "/fd/*")
		for _, file := range files {
			if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") || filepath.Base(target) == "lock" {
				t.Errorf("a child holds %s", target)
			}
		}
		if environment := read(child + "/environ"); environment == "" || strings.Contains(environment, variable) {
			t.Errorf("a child has gone, or has the note: %q", environment)
		}
	}
	s.stdin.Close()
	for _, child := range children {
		s.await("a child to be reaped", func() bool { return read(child+"/stat") == "" })
	}
}

func TestAReleaseThatCannotStartIsNotTaken(t *testing.T) {
	t.Chdir(t.TempDir())
	write("foreign", "\x7fELF, but of no machine")
	write("stranger", "#!/bin/sh\necho hello")
	s := start(t)
	for name, why := range map[string]string{
		"foreign":  "it is no program for linux/",
		"stranger": "it does not know how to take over",
		"unfit":    "cannot read the files",
		"crashes":  "its trial failed: exit status 2: panic: a bug",
		"vanishes": "exec: no such file",
		"fails":    "it passed its trial, and then could not start: cannot read the files",
		"panics":   "it passed its trial, and then could not start: panic: a bug",
	} {
		point("current", name)
		s.await(name+" to be refused", func() bool { return s.is("installed") && strings.HasPrefix(read("refusal"), name+": "+why) })
	}
	point("current", "good")
	s.await("a good release after those", func() bool { return s.is("good") && read("refusal") == ".: " })
}

func TestAStartTakesTheBestRelease(t *testing.T) {
	for _, c := range []struct{ current, previous, want string }{
		{"two", "one", "two"},
		{"unfit", "one", "one"},
		{"unfit", "crashes", "installed"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Chdir(t.TempDir())
			point("current", c.current)
			point("previous", c.previous)
			if !start(t).is(c.want) {
				t.Error("another program answers")
			}
		})
	}
}
