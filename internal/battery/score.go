package battery

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// maxPrinted is how much of a test's output is read. What fills it is no answer, whatever it begins with.
const maxPrinted = 2 * maxAnswer

// harness runs each test in a fresh copy of the files, and prints a line that holds its output.
// It knows no answers, so code that takes it over gains only the power to give wrong ones.
const harness = `# Score a trial of %s.
try() {
	at=$(mktemp -d) && cp -R . "$at/tree" && printf %%s "$2" >"$at/test"
	(cd "$at/tree" && exec timeout -k 1 %d sh "$at/test") </dev/null >"$at/out" 2>"$at/err"
	echo "$1 $(head -c %d "$at/out" | base64 -w 0)"
	head -c 300 "$at/err" | sed "s/^/$1: /" >&2
	rm -rf "$at"
}
`

// script returns the harness, with a call for each of the task's tests.
func (t plannedTask) script() string {
	var script strings.Builder
	fmt.Fprintf(&script, harness, t.Name, seconds(t.Timeout), maxPrinted)
	for _, test := range t.Tests {
		fmt.Fprintf(&script, "try %s '%s'\n", test.Name, strings.ReplaceAll(test.Script, "'", `'\''`))
	}
	script.WriteString("exit 0\n") // A failed test is a result, and no mishap to tell a person of.
	return script.String()
}

// scorer returns the run that tests a check-in. It has no token and no network.
func (t plannedTask) scorer(checkin string) protocol.Run {
	return protocol.Run{Objective: t.script(), Checkin: checkin, Layers: protocol.Layers{
		Workspace: []protocol.Step{{Step: protocol.StepFiles, Into: "$$workspace$$/tree"}},
		Sandbox: &protocol.Sandbox{
			WorkspaceAt: "/workspace", Programs: t.Needs, Nested: new(false),
			CreatedFiles: []protocol.CreatedFile{{At: "/etc/battery.sh", Text: "$$objective$$"}},
		},
		Limits: protocol.Limits{
			Wall:      t.Timeout*protocol.Duration(len(t.Tests)) + protocol.Duration(5*time.Minute),
			Processes: 512, FileSize: 256 << 20, Memory: 4 << 30,
		},
		Process: protocol.Process{
			Command: []string{"/bin/sh", "/etc/battery.sh"},
			Keep:    protocol.Keep{Stdout: new(protocol.Size(protocol.MaxKeep)), StdoutWhen: "always"},
		},
	}}
}

// digest stands for an output. As in a shell's $(…), newlines at the end do not count.
func digest(output string) string { return artifact.Hash([]byte(strings.TrimRight(output, "\n"))) }

// wrong says why what the harness printed is no pass, or "" if it is one.
func (t plannedTask) wrong(stdout string) string {
	lines := slices.Collect(strings.Lines(stdout))
	if len(lines) != len(t.Tests) {
		return "its code broke off the tests, or wrote into their report"
	}
	for i, test := range t.Tests {
		name, encoded, _ := strings.Cut(strings.TrimSpace(lines[i]), " ")
		printed, err := base64.StdEncoding.DecodeString(encoded)
		if name != test.Name || err != nil || len(printed) >= maxPrinted || digest(string(printed)) != test.Answer {
			return fmt.Sprintf("the test %s printed %q", test.Name, tool.Clip(string(printed), 80))
		}
	}
	return ""
}

// tampered returns a file that the task keeps and the check-in has changed or lacks, or "".
func (b *Battery) tampered(ctx context.Context, t plannedTask, checkin string) (string, error) {
	before, err := b.record.Repo.Files(ctx, t.Start)
	if err != nil {
		return "", err
	}
	after, err := b.record.Repo.Files(ctx, checkin)
	if err != nil {
		return "", err
	}
	for _, was := range before {
		same := func(is artifact.File) bool { return is.Name == was.Name && is.Hash == was.Hash && is.Perm != "l" }
		if slices.Contains(t.Keep, was.Name) && !slices.ContainsFunc(after, same) {
			return was.Name, nil
		}
	}
	return "", nil
}
