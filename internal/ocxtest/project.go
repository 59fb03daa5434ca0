package ocxtest

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/sandbox/beneath"
	"ocx/internal/tool"
)

// Project is one `ocx up`.
type Project struct {
	URL         string `json:"url"`
	Repository  string `json:"repository"`
	Admin       string `json:"login"`
	Credentials string `json:"credentials"`
	SignIn      string `json:"sign_in"`
	Node        string `json:"node"`
	Clone       string `json:"clone"`

	Home string       // a folder for the test's own files; commands run in it
	Root string       // the OCX root
	Env  []string     // added to the environment of every command
	Repo *fossil.Repo // the served repository

	t         testing.TB
	up        *exec.Cmd
	artifacts sync.Map // parsed, by hash
	mu        sync.Mutex
	db        *sql.DB // guarded by mu
}

// New returns a project that has not been started, so that a test can prepare its Root and Env.
func New(t testing.TB) *Project {
	// Socket paths are short, and a test's name is not.
	home, err := os.MkdirTemp("", "ocx-")
	Must(t, err)
	p := &Project{t: t, Home: home, Root: filepath.Join(home, "root")}
	t.Cleanup(p.clean)
	return p
}

// Up returns a project that has been started with these further arguments.
func Up(t testing.TB, args ...string) *Project {
	t.Helper()
	p := New(t)
	p.Start(args...)
	return p
}

// Start starts `ocx up`, on the same address as before, and waits until it is ready.
func (p *Project) Start(args ...string) {
	p.t.Helper()
	if p.URL == "" {
		args = append(args, "--listen", Address(p.t))
	}
	p.up = p.Command(append([]string{"--json", "up"}, args...)...)
	p.Serve(p.up, p)
	if p.Repo == nil {
		p.Repo = fossiltest.Open(p.t, p.Repository)
	}
}

// Serve starts a long-lived command with --json, and decodes the result of its first line into ready.
// The command is killed when the test ends.
func (p *Project) Serve(cmd *exec.Cmd, ready any) {
	p.t.Helper()
	log, err := os.OpenFile(filepath.Join(p.Home, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Must(p.t, err)
	defer log.Close()
	cmd.Stderr = log
	out, err := cmd.StdoutPipe()
	Must(p.t, err)
	Must(p.t, cmd.Start())
	p.t.Cleanup(func() { Kill(cmd) })
	line, _ := bufio.NewReader(out).ReadBytes('\n')
	if answer := (tool.Answer{Result: ready}); json.Unmarshal(line, &answer) != nil || !answer.OK {
		p.t.Fatalf("%v said: %s", cmd.Args[1:], line)
	}
}

// Kill ends a command with SIGKILL, unless it has ended.
func Kill(cmd *exec.Cmd) {
	if cmd.ProcessState == nil {
		_, _ = cmd.Process.Kill(), cmd.Wait() // It ends badly, as intended.
	}
}

// PID returns the process id of `ocx up`.
func (p *Project) PID() int { return p.up.Process.Pid }

// Crash ends `ocx up` with SIGKILL.
func (p *Project) Crash() { Kill(p.up) }

// Log returns what the project's servers and daemons have logged.
func (p *Project) Log() string {
	log, _ := os.ReadFile(filepath.Join(p.Home, "log")) // There is none until one has started.
	return string(log)
}

// AwaitLog waits until the log holds part.
func (p *Project) AwaitLog(part string) {
	p.t.Helper()
	WaitFor(p.t, part+" in the log", func() bool { return strings.Contains(p.Log(), part) })
}

// reportRaces fails the test if a program that was built with -race has logged one.
func (p *Project) reportRaces() {
	logs, _ := filepath.Glob(filepath.Join(p.Home, "*/runs/*/watcher.log")) // The pattern is sound.
	for _, path := range append(logs, filepath.Join(p.Home, "log")) {
		log, _ := os.ReadFile(path) // What has no log has logged none.
		if _, race, found := bytes.Cut(log, []byte("WARNING: DATA RACE")); found {
			p.t.Errorf("%s reports a race:%.6000s", path, race)
		}
	}
}

func (p *Project) clean() {
	p.reportRaces()
	if p.t.Failed() {
		p.t.Logf("the log of ocx:\n%s", p.Log())
	}
	// Only this project's watchers name its folder, and each takes its run with it.
	WaitFor(p.t, "the project's processes to end", func() bool {
		pids := Processes(p.Home + "/")
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
		}
		return len(pids) == 0
	})
	WaitFor(p.t, "the project's folder to go", func() bool { return beneath.RemoveAll(filepath.Dir(p.Home), filepath.Base(p.Home)) == nil })
}

// Command returns a command that runs ocx as the admin, with nothing of the test's own environment but PATH.
func (p *Project) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary, args...)
	cmd.Dir = p.Home
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Home, "OCX_ROOT=" + p.Root}, p.Env...)
	return cmd
}

// Text runs ocx for a person, and returns all that it printed and its exit status.
func (p *Project) Text(args ...string) (string, int) {
	cmd := p.Command(args...)
	out, _ := cmd.CombinedOutput() // The status says how it went.
	return string(out), cmd.ProcessState.ExitCode()
}

// Answer is a tool's answer, with its result still in JSON.
type Answer struct {
	tool.Answer
	Result json.RawMessage `json:"result"`
}

// Try calls a tool, and returns its answer whether or not it stopped.
func (p *Project) Try(args ...string) Answer {
	p.t.Helper()
	return p.TryWith("", args...)
}

// TryWith is Try with a standard input.
func (p *Project) TryWith(stdin string, args ...string) (a Answer) {
	p.t.Helper()
	cmd := p.Command(append([]string{"--json"}, args...)...)
	var out, complaints bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &complaints
	Must(p.t, cmd.Start())
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	if err := cmd.Wait(); json.Unmarshal(out.Bytes(), &a) != nil {
		p.t.Fatalf("ocx %.200q: %v\n%s%s", args, err, &out, &complaints)
	}
	return a
}

// Call calls a tool that must succeed, and decodes its result into a T.
func Call[T any](p *Project, args ...string) (result T) {
	p.t.Helper()
	a := p.Try(args...)
	if !a.OK {
		p.t.Fatalf("ocx %.200q stopped: %s", args, a.Stopped)
	}
	Must(p.t, json.Unmarshal(a.Result, &result))
	return result
}

// Do calls a tool that must succeed, and returns the hash of the post, ticket or run that it names.
func (p *Project) Do(args ...string) string {
	p.t.Helper()
	result := Call[map[string]any](p, args...)
	for _, key := range []string{"post", "ticket", "run"} {
		if hash, ok := result[key].(string); ok {
			return hash
		}
	}
	return ""
}

// Stops calls a tool that must stop with that kind of error, in words that hold part.
func (p *Project) Stops(kind tool.Kind, part string, args ...string) {
	p.t.Helper()
	if a := p.Try(args...); a.OK || a.Kind != kind || !strings.Contains(a.Stopped+"\n"+a.Fix, part) {
		p.t.Errorf("ocx %.200q: want %s with %q, got ok=%v %s: %s (%s)", args, kind, part, a.OK, a.Kind, a.Stopped, a.Fix)
	}
}

// AddUser adds a Fossil user, and returns the flag that makes a command that user's.
func (p *Project) AddUser(login, letters string) string {
	p.t.Helper()
	file := filepath.Join(p.Home, login+".json")
	password := fossiltest.AddUser(p.t, p.Repo, login, letters)
	Must(p.t, client.Credentials{Server: p.URL, Login: login, Password: password}.Save(file))
	return "--credentials=" + file
}

// Write writes a file under Home, and returns its path.
func (p *Project) Write(name, content string) string {
	p.t.Helper()
	path := filepath.Join(p.Home, name)
	Must(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
	// A child that another test forked meanwhile would hold the file open, and so keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(p.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
