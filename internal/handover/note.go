package handover

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	variable = "OCX_HANDOVER"
	version  = 1 // of the note and the verdict
)

// A note is what a program is told by the one before it.
type note struct {
	Version int            `json:"version"`
	Trial   bool           `json:"trial,omitempty"`   // it is a child, on trial
	From    string         `json:"from,omitempty"`    // the program to hand back to
	Resumed bool           `json:"resumed,omitempty"` // the process has been ready before
	Seen    string         `json:"seen,omitempty"`    // the last current program that was taken or refused
	Refusal Refusal        `json:"refusal,omitzero"`  // of that one
	Files   map[string]int `json:"files,omitempty"`   // descriptors, by name
}

// environment returns this process's, with the note.
func (n note) environment() []string {
	n.Version = version
	text, _ := json.Marshal(n) // It holds nothing that JSON cannot.
	return append(os.Environ(), variable+"="+string(text))
}

// inherit takes what the last program left. It must come before any child is started.
func (p *Process) inherit() error {
	text, ok := os.LookupEnv(variable)
	if !ok {
		return nil
	}
	os.Unsetenv(variable)
	if err := json.Unmarshal([]byte(text), &p.note); err != nil {
		return fmt.Errorf("%s is for one release to set for the next; unset it: %w", variable, err)
	}
	if p.note.Version != version {
		return fmt.Errorf("it takes over by version %d of the rules, not %d; restart to change to it", version, p.note.Version)
	}
	for name, fd := range p.note.Files {
		syscall.CloseOnExec(fd)
		p.files[name] = os.NewFile(uintptr(fd), name)
	}
	return reapChildren()
}

// become replaces this program with another. It returns only if it cannot.
func (p *Process) become(program string) (err error) {
	n := p.note
	if n.From, err = os.Executable(); err != nil {
		return err
	}
	// No child may be forked while the copies are open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	n.Files = map[string]int{}
	for name, file := range p.files {
		fd, err := duplicate(file, unix.F_DUPFD)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		n.Files[name] = fd
	}
	return os.NewSyscallError("exec", syscall.Exec(program, append([]string{program}, os.Args[1:]...), n.environment()))
}
