package grant

import (
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

var narrow = []string{
	"Bash(gh pr merge:*)", "Bash(gh pr merge *)", "Bash(timeout 300 go test:*)", "Bash(make)", "Bash(ls -la)", "Bash(go test ./...)",
	"Bash(CGO_ENABLED=0 go build:*)", "Bash(env CI=1 nice npm test:*)", "Bash(python3 -m pytest:*)", "Bash(sh scripts/report.sh:*)",
	"Bash(npm run build:*)", "Bash(npx prettier:*)", "Bash(uv run pytest:*)", "Bash(go run ./cmd/gen:*)", "Bash(fossil commit:*)", "Bash(echo ::*)",
	"Read(docs/**)", "Edit(./notes.md)", "Read(//srv/data/**)", "WebFetch(domain:go.dev)", "WebSearch", "mcp__tracker__comment",
}

// broad holds rules to refuse, by a part of the reason.
var broad = map[string][]string{
	"allows any command": {"Bash", "Bash()", "Bash(*)", "Bash(:*)", "Bash( *)", "Bash(**)", "Bash(env:*)", "Bash(env A=b:*)", "Bash(A=b:*)",
		"Bash(timeout 300:*)", "Bash(timeout:*)", "Bash(nice nohup *)"},
	"with any arguments": {"Bash(gh:*)", "Bash(gh *)", "Bash( gh :*)", "Bash(/usr/bin/git:*)", "Bash(git -C x:*)", "Bash(timeout 5 git:*)", "Bash(cargo +nightly:*)"},
	"run any code": {"Bash(python3 -c:*)", "Bash(bash:*)", "Bash(bash)", "Bash(/bin/SH -c:*)", "Bash(python3.12:*)", "Bash(perl -e:*)", "Bash(python -m timeit:*)",
		"Bash(sh /dev/stdin:*)", "Bash(node -)", "Bash(busybox sh:*)", "Bash(uv run python:*)", "Bash(npx node@22 -e:*)", "Bash(. :*)"},
	"run any command": {"Bash(sudo apt update:*)", "Bash(xargs rm:*)", "Bash(find .:*)", "Bash(ssh host:*)", "Bash(docker run:*)", "Bash(git config:*)", "Bash(ocx shell:*)"},
	"run any program": {"Bash(npx:*)", "Bash(npx -y:*)", "Bash(npm exec:*)", "Bash(go run:*)", "Bash(uv tool run:*)"},
	"wrapper options": {"Bash(env -S x:*)", "Bash(timeout -s KILL 5:*)", "Bash(nice -n 5:*)"},
	"to a shell":      {"Bash(env git status:*; rm)", "Bash(a b && c:*)", "Bash(a b | sh)", "Bash(a $(b):*)", "Bash(a `b`)", "Bash(a b > c)", `Bash("sh" x:*)`, "Bash(a b) Bash(*)"},
	"wildcard":        {"Bash(git*)", "Bash(* status)", "Bash(git * main)", "Bash(/bin/?h x:*)"},
	"cannot be seen":  {"Bash(a b\nsh:*)", "Bash(gh\u00a0pr:*)", "Bash(a \u202eb)", "Bash(a \xff)"},
	"file or folder":  {"Read", "Edit(**)", "Edit(//**)", "Read(~/**)", "Write(./*)", "Edit(a/../../**)", "Read(a) Bash(*)"},
	"one site":        {"WebFetch", "WebFetch(domain:*)"},
	"one tool":        {"mcp__tracker", "mcp__tracker__*", "mcp__*"},
	"no known kind":   {"", "*", "bash(ls)", "gh pr merge"},
	"its bracket":     {"Bash(gh pr merge:*"},
	"limit of 500":    {"Bash(a " + strings.Repeat("b", 500) + ")"},
}

func TestCheck(t *testing.T) {
	for _, rule := range narrow {
		if err := Check(rule); err != nil {
			t.Error(err)
		}
	}
	for reason, rules := range broad {
		for _, rule := range rules {
			if err := Check(rule); err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), "; ") {
				t.Errorf("Check(%q) = %v, want %q and advice", rule, err, reason)
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, rule := range narrow {
		f.Add(rule)
	}
	for _, rules := range broad {
		for _, rule := range rules {
			f.Add(rule)
		}
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, rule string) {
		allowed := Check(rule) == nil
		command, isBash := strings.CutPrefix(rule, "Bash(")
		if !isBash {
			return
		}
		if allowed && (strings.ContainsAny(command, ";&|<>$`(\n") || strings.Count(command, "*") > 1) {
			t.Errorf("%q passed with an operator or a second wildcard", rule)
		}
		words := strings.Fields(strings.TrimSuffix(strings.TrimRight(command, "*)"), ":"))
		if allowed && strings.Contains(command, "*") && len(words) < 2 {
			t.Errorf("%q passed, and names no more than a program", rule)
		}
		for _, wrapper := range []string{"env ", "timeout 5 ", "A=b "} {
			if wrapped := "Bash(" + wrapper + command; !allowed && Check(wrapped) == nil {
				t.Errorf("%q passed, although %q did not", wrapped, rule)
			}
		}
	}))
}
