package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/tool"
)

// namesPerCommand keeps a command line well within the system's limit.
const namesPerCommand = 200

// A Change is one way in which the files differ from their check-in.
type Change struct {
	Path string `json:"path"`
	How  string `json:"how" doc:"new, or Fossil's word: edited, missing, added, deleted, renamed, conflict and so on"`
}

// Changes returns what a commit would hold.
func (c *Checkout) Changes(ctx context.Context) ([]Change, error) {
	files, err := c.files(ctx)
	if err != nil {
		return nil, err
	}
	said, _, err := c.run(ctx, "changes", "--hash", "--classify")
	if err != nil {
		return nil, err
	}
	changes := []Change{}
	for line := range strings.Lines(said) {
		how, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		changes = append(changes, Change{strings.TrimLeft(name, " "), strings.ToLower(how)})
	}
	for _, f := range files {
		if f.isNew {
			changes = append(changes, Change{f.name, "new"})
		}
	}
	return changes, nil
}

// Pull fetches what is new on the server, so that Fossil can refuse to fork a branch that has moved on.
func (c *Checkout) Pull(ctx context.Context) (err error) {
	if c.fact("last-sync-url") != "" {
		_, _, err = c.run(ctx, "pull")
	}
	return err
}

// Tip returns the newest check-in of a branch, or "" if the clone has no open branch of that name.
func (c *Checkout) Tip(ctx context.Context, branch string) (string, error) {
	rows, err := c.query(ctx, fmt.Sprintf(`SELECT 'tip', uuid FROM leaf JOIN blob USING (rid) JOIN event ON objid = rid
		WHERE rid IN (SELECT rid FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'branch' AND tagtype > 0 AND value = CAST(x'%x' AS TEXT))
		AND rid NOT IN (SELECT rid FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'closed' AND tagtype > 0)
		ORDER BY event.mtime DESC LIMIT 1`, branch))
	return strings.Join(rows["tip"], ""), err
}

// MoveTo merges the unsaved changes into another check-in's files.
func (c *Checkout) MoveTo(ctx context.Context, checkin string) error {
	// Fossil would overwrite a new file that it has not been told of.
	if err := c.track(ctx); err != nil {
		return err
	}
	_, _, failure := c.run(ctx, "update", "--nosync", checkin)
	if err := c.load(ctx); err != nil || c.Checkin == checkin { // It may have failed only as it closed the checkout.
		return err
	}
	return failure
}

// Commit commits every change as login, on a branch that is made if it is not the present one.
func (c *Checkout) Commit(ctx context.Context, login, branch, comment string) error {
	if err := c.track(ctx); err != nil {
		return err
	}
	// Given as an argument, a comment could pass for an option.
	message, err := os.CreateTemp("", "ocx-comment-")
	if err != nil {
		return err
	}
	defer os.Remove(message.Name())
	_, err = message.WriteString(comment)
	if err = errors.Join(err, message.Close()); err != nil {
		return err
	}
	args := []string{"commit", "--nosync", "--hash", "--no-prompt", "--no-warnings", "--user-override", login, "-M", message.Name()}
	if branch != c.Branch {
		args = append(args, "--branch", branch)
	}
	// Fossil refuses a check-in that is no newer than its parent, as it is when two machines' clocks differ.
	after, err := c.query(ctx, fmt.Sprintf(`SELECT 'date', strftime('%%Y-%%m-%%dT%%H:%%M:%%f', mtime, '+1 second') FROM event JOIN blob ON rid = objid
		WHERE uuid = CAST(x'%x' AS TEXT) AND mtime >= julianday('now')`, c.Checkin))
	if err != nil {
		return err
	}
	for _, date := range after["date"] {
		args = append(args, "--date-override", date)
	}
	parent := c.Checkin
	_, _, failure := c.run(ctx, args...)
	if err := c.load(ctx); err != nil || failure == nil {
		return err
	}
	switch said := strings.ToLower(failure.Error()); {
	case strings.Contains(said, "new_version: ") && c.Checkin != parent: // It failed only as it closed the checkout.
		return nil
	case strings.Contains(said, "would fork"):
		return tool.Errorf(tool.Conflict, "%s has newer check-ins than the one that you changed", branch).
			WithFix("fossil update, then test and save again")
	}
	return failure
}

// track tells Fossil of the files that are new or gone.
func (c *Checkout) track(ctx context.Context) error {
	files, err := c.files(ctx)
	if err != nil {
		return err
	}
	var added, removed []string
	for _, f := range files {
		switch {
		case f.mode.Type() == fs.ModeSymlink && !fossil.IsOn(c.fact("allow-symlinks")):
			return tool.Errorf(tool.Refused, "%.200q is a link, and Fossil would commit what it leads to", f.name).
				WithFix("remove it, ignore it, or: fossil settings allow-symlinks on")
		case f.isNew:
			added = append(added, "./"+f.name)
		case f.missing:
			removed = append(removed, "./"+f.name)
		}
	}
	return cmp.Or(c.runOn(ctx, removed, "forget"), c.runOn(ctx, added, "add", "--force", "--dotfiles"), c.load(ctx))
}

func (c *Checkout) runOn(ctx context.Context, names []string, args ...string) error {
	for some := range slices.Chunk(names, namesPerCommand) {
		if _, _, err := c.run(ctx, slices.Concat(args, some)...); err != nil {
			return err
		}
	}
	return nil
}

// Push sends the server what it lacks, and returns the end of what Fossil said. Fossil's exit status
// does not tell whether the server took it, so the caller must ask the server.
func (c *Checkout) Push(ctx context.Context) string {
	stdout, stderr, err := c.run(ctx, "push")
	if err != nil {
		return err.Error()
	}
	return lastWords(stdout + stderr)
}
