// Package systemd writes the unit of a service whose children outlive it.
package systemd

import (
	"fmt"
	"strings"
	"unicode"

	"ocx/internal/sandbox/cgroup"
)

// Mark starts every unit that this package writes. A file without it is somebody else's.
const Mark = "# Written by `ocx service`, which replaces it. Make changes with `systemctl edit`.\n"

// A Unit is a long-lived command.
type Unit struct {
	Description string
	Command     []string // the program's absolute path, and its arguments
	Env         []string // each as NAME=VALUE
	System      bool     // it is for the system's manager, not a user's
	Account     string   // whom a system's unit runs as
}

// Text returns the unit's file.
func (u Unit) Text() (string, error) {
	if program := u.Command[0]; strings.ContainsAny(program, `"'\`) || strings.ContainsFunc(program, unicode.IsControl) {
		return "", fmt.Errorf("systemd starts no program whose path holds a quote, a backslash or a control character; move %q", program)
	}
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("%s[Unit]\nDescription=%s", Mark, u.Description)
	target := "default.target"
	if u.System {
		line("Wants=network-online.target\nAfter=network-online.target")
		target = "multi-user.target"
	}
	line("\n[Service]\nType=exec")
	if u.System {
		line("User=%s", u.Account)
	}
	for _, variable := range u.Env {
		line("Environment=%s", quote(variable))
	}
	// The colon keeps a dollar sign from naming a variable.
	words := []string{quote(":" + u.Command[0])}
	for _, word := range u.Command[1:] {
		words = append(words, quote(word))
	}
	line("ExecStart=%s", strings.Join(words, " "))
	line("Restart=on-failure\nRestartSec=5")
	line("# Runs outlive a restart, and one that runs out of memory ends no other.\nKillMode=process\nOOMPolicy=continue")
	line("# The kernel holds each run to its limits, in a cgroup below this unit's.\nDelegate=cpu memory pids\nEnvironment=%s=%%n", cgroup.Variable)
	line("# While runs are left, the next start needs that cgroup's controllers off.\nExecStopPost=-:/bin/sh -c %s", quote(cgroup.SwitchOff))
	line("\n[Install]\nWantedBy=%s", target)
	return b.String(), nil
}

// quote writes one word as systemd.syntax(7) reads it.
func quote(word string) string {
	var b strings.Builder
	for _, c := range []byte(word) {
		switch {
		case c == '%':
			b.WriteString("%%")
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}
