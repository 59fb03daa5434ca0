package merge

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"ocx/internal/fossil"
)

// MaxText is the size of the largest file that is compared or merged line by line.
const MaxText = 8 << 20

// readText returns what it read of a file, and why that is no text, if it is none. No hash is the empty text.
func readText(ctx context.Context, repo *fossil.Repo, hash string) ([]byte, Omission, error) {
	if hash == "" {
		return nil, "", nil
	}
	if size, err := repo.Size(ctx, hash); err != nil || size > MaxText {
		return nil, TooLarge, err
	}
	content, err := repo.Content(ctx, hash)
	if bytes.IndexByte(content, 0) >= 0 {
		return content, Binary, err
	}
	return content, "", err
}

// A Hunk is a stretch of changed lines, with those around it.
type Hunk struct {
	OldStart int      `json:"old_start"`
	OldLines int      `json:"old_lines"`
	NewStart int      `json:"new_start"`
	NewLines int      `json:"new_lines"`
	Lines    []string `json:"lines" doc:"each starts with a space, + or -; or with a backslash, if the one before ends the file without a newline"`
}

const hunkHeader = "@@ -%d,%d +%d,%d @@\n"

// hunks compares two texts. The library's time is bounded whatever they hold, and however much they differ.
func hunks(before, after []byte) (all []Hunk) {
	for line := range strings.Lines(string(diff.Diff("", before, "", after))) {
		if line[0] == '@' {
			var h Hunk
			_, _ = fmt.Sscanf(line, hunkHeader, &h.OldStart, &h.OldLines, &h.NewStart, &h.NewLines) // the library wrote it so
			all = append(all, h)
		} else if n := len(all); n > 0 {
			all[n-1].Lines = append(all[n-1].Lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return all
}

// An edit replaces the lines from start up to end, counted from 0, with text.
type edit struct {
	start, end int
	text       string
}

func edits(before, after []byte) (all []edit) {
	lines := slices.Collect(bytes.Lines(after))
	for _, h := range hunks(before, after) {
		at, to := max(h.OldStart-1, 0), max(h.NewStart-1, 0)
		fromAt, fromTo := at, to
		for _, line := range append(h.Lines, " ") {
			switch line[0] {
			case '-':
				at++
			case '+':
				to++
			case ' ':
				if at > fromAt || to > fromTo {
					all = append(all, edit{fromAt, at, string(bytes.Join(lines[fromTo:to], nil))})
				}
				at, to = at+1, to+1
				fromAt, fromTo = at, to
			}
		}
	}
	return all
}

// mergeText applies the edits of both sides. It fails if two that differ overlap or touch.
func mergeText(base, ours, theirs []byte) ([]byte, bool) {
	all := slices.Concat(edits(base, ours), edits(base, theirs))
	slices.SortStableFunc(all, func(a, b edit) int { return a.start - b.start })
	lines := slices.Collect(bytes.Lines(base))
	var merged []byte
	at := 0
	for i, e := range slices.Compact(all) {
		if i > 0 && e.start <= at {
			return nil, false
		}
		merged = append(append(merged, bytes.Join(lines[at:e.start], nil)...), e.text...)
		at = e.end
	}
	return append(merged, bytes.Join(lines[at:], nil)...), true
}
