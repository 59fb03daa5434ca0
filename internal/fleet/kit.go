package fleet

import (
	"context"

	"ocx/internal/record"
)

// Kit is what a bot's sessions are given to read. It is all text, and travels in each run's post.
type Kit struct {
	Instructions string            // the charter and the rules, as one Markdown file
	Skills       map[string]string // the text of each file by its path, such as review/SKILL.md
}

// KitOf returns a bot's kit. It is called for each start, and to tell whether a run is out of date, so
// it reads only the record, and gives the same kit until something there changes.
func KitOf(_ context.Context, _ *record.Record, b Bot) (Kit, error) {
	return Kit{Instructions: "# Your charter\n\n" + b.Charter + "\n"}, nil
}
