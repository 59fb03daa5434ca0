// Package grant says which permission rules are narrow enough to give to a bot.
//
// A rule lets a harness do one thing without asking, and is written as Claude Code writes it:
//
//	Bash(gh pr merge:*)           a command, with any further arguments
//	Bash(make)                    exactly this command
//	Read(docs/**), Edit(notes.md) files
//	WebFetch(domain:go.dev)       one site
//	mcp__tracker__comment         one tool of an MCP server
//
// The point is that whoever says yes to a rule can tell from its words what they allow. No list knows
// every program that can start another, so the sandbox remains the boundary.
package grant

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"ocx/internal/protocol"
)

const (
	maxRule = 500
	example = "Bash(gh pr merge:*)"
)

// Check returns nil for a narrow rule. For any other it says why not, and what would do.
func Check(rule string) error {
	if len(rule) > maxRule {
		return fmt.Errorf("the rule is longer than the limit of %d bytes; write one such as %s", maxRule, example)
	}
	if err := check(rule); err != nil {
		return fmt.Errorf("the rule %q %w", rule, err)
	}
	return nil
}

func check(rule string) error {
	if !utf8.ValidString(rule) || strings.ContainsFunc(rule, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return errors.New("holds a character that cannot be seen; write it on one line, such as " + example)
	}
	name, inside, opened := strings.Cut(rule, "(")
	inside, closed := strings.CutSuffix(inside, ")")
	if opened && !closed {
		return errors.New("does not end with its bracket; write one such as " + example)
	}
	switch name {
	case "Bash":
		return checkBash(inside)
	case "Read", "Edit", "Write":
		return checkFiles(name, inside)
	case "WebFetch":
		host, ok := strings.CutPrefix(inside, "domain:")
		if !ok || !protocol.IsName(host) {
			return errors.New("does not name one site; write one such as WebFetch(domain:go.dev)")
		}
		return nil
	}
	if parts := strings.Split(rule, "__"); parts[0] == "mcp" {
		if len(parts) < 3 || !protocol.IsName(parts[1]) || !protocol.IsName(strings.Join(parts[2:], "__")) {
			return errors.New("does not name one tool of one server; write one such as mcp__tracker__comment")
		}
		return nil
	}
	if rule == "WebSearch" {
		return nil
	}
	return errors.New("is of no known kind; use Bash, Read, Edit, Write, WebFetch, WebSearch or mcp__SERVER__TOOL, as in " + example)
}

func checkFiles(kind, glob string) error {
	top, _, _ := strings.Cut(strings.TrimLeft(path.Clean(glob), "~/"), "/")
	if strings.Trim(top, ". ") == "" || strings.ContainsAny(top, "*?[{") || strings.ContainsAny(glob, "()") || strings.Contains(glob, "..") {
		return fmt.Errorf("does not keep to one file or folder; write one such as %s(docs/**)", kind)
	}
	return nil
}
