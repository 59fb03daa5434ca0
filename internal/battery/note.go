package battery

import (
	"context"
	"fmt"
	"strings"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
)

// noteID is the id of the battery's tech-note, which Fossil wants of 40 digits.
func (b *Battery) noteID() string { return artifact.Hash([]byte("note of " + b.ID))[:40] }

// note returns the versions of the tech-note, and whether the last holds the report.
func (b *Battery) note(ctx context.Context, report Report) (versions series, saved bool, err error) {
	if versions, err = b.series(ctx, "note"); versions.last == "" || err != nil {
		return versions, false, err
	}
	last, err := b.record.Repo.Artifact(ctx, versions.last)
	return versions, err == nil && last.Text == b.noteText(report), err
}

// saveNote brings the tech-note up to date, and returns its address. It first closes the trials' branches,
// which takes them off Fossil's list.
func (b *Battery) saveNote(ctx context.Context, report Report) (string, error) {
	address := b.call.URL + "/technote/" + b.noteID()
	versions, saved, err := b.note(ctx, report)
	if saved || err != nil {
		return address, err
	}
	var closings []artifact.Tag
	for _, t := range report.Trials {
		if t.Checkin != "" && !b.Check {
			closings = append(closings, artifact.Tag{Op: '+', Name: "closed", Target: t.Checkin})
		}
	}
	if closings != nil {
		if _, err := b.write(ctx, "close the trials' branches", versions.next+"/close", b.record.NewTags(b.sender, closings...)); err != nil {
			return "", err
		}
	}
	// Fossil reads a tech-note's title as wiki markup.
	title := strings.NewReplacer("&", "&amp;", "<", "&lt;", "[", "&#91;").Replace(record.Title(b.title()))
	_, err = b.write(ctx, "save the tech-note", versions.next, b.record.NewTechnote(b.sender, b.noteID(), versions.last, title, b.noteText(report)))
	return address, err
}

const method = "The pass rate is over the trials that were scored, with Wilson's 95% interval. A trial that could not be run counts neither way. " +
	"Steps (calls to the model), time and tokens (input and output) are means over the scored trials."

func (b *Battery) noteText(r Report) string {
	var text strings.Builder
	fmt.Fprintf(&text, "The results of battery [%s](/forumpost/%s), on the node %s.", protocol.Short(b.ID), b.ID, protocol.Inline(b.Node))
	if b.Check {
		text.WriteString(" No model took part. Each task's solution must pass, and its untouched files must fail.\n")
	} else {
		fmt.Fprintf(&text, " The pattern was %s.\n\n%s\n%s\n", protocol.Inline(b.Pattern), r.ByModel().markdown(), method)
	}
	fmt.Fprintf(&text, "\n## Passes by task\n\n%s\n## Trials\n\n%s", r.ByTask().markdown(), r.byTrial().markdown())
	return text.String()
}

func (t Table) markdown() string {
	var text strings.Builder
	for i, row := range t {
		for _, cell := range row {
			text.WriteString("| " + strings.ReplaceAll(protocol.Inline(cell), "|", "&#124;") + " ")
		}
		if text.WriteString("|\n"); i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}
