package record

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

const needsSchema = `
CREATE TABLE program(name TEXT PRIMARY KEY, seq INT NOT NULL) WITHOUT ROWID;
CREATE TABLE cache(cache TEXT NOT NULL, clone TEXT NOT NULL, PRIMARY KEY (cache, clone)) WITHOUT ROWID;
`

// maxPrograms bounds how many programs machines are asked about.
const maxPrograms = 100

// Needs is what decides where a run can go.
type Needs struct {
	Programs []string  `json:"programs,omitempty"`
	Cache    string    `json:"cache,omitempty"` // the same for all runs that a machine gives the same caches
	Turns    bool      `json:"turns,omitempty"` // it holds a slot only during each turn
	Written  time.Time `json:"written"`         // the date that its post states
}

// enterNeeds works out the needs of a run that may start.
func (x *indexer) enterNeeds(ctx context.Context, run Run, spec protocol.Run) (Needs, error) {
	needs := Needs{Programs: programsOf(spec.Layers), Turns: spec.Process.TurnPerPost() || !spec.Process.Session && spec.Process.Retries()}
	post, err := x.read(ctx, run.Hash)
	if post == nil {
		return needs, err
	}
	needs.Written = post.Date
	var caches []string
	for _, step := range spec.Workspace {
		if step.Step == protocol.StepCache {
			caches = append(caches, step.Name)
		}
	}
	if len(caches) > 0 {
		var whose string
		whose, err = x.cacheKey(ctx, run, spec)
		slices.Sort(caches)
		needs.Cache = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", run.Node, whose, spec.Process.User, caches)))
	}
	return needs, errors.Join(err, x.notePrograms(ctx, needs.Programs, run.Seq))
}

// programsOf leaves out a name with a variable in it, which only a watcher can fill.
func programsOf(layers protocol.Layers) []string {
	if layers.Sandbox == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(layers.Sandbox.Programs), func(name string) bool { return strings.Contains(name, "$$") })
}

func (x *indexer) notePrograms(ctx context.Context, names []string, seq int64) (err error) {
	for _, name := range names {
		x.touched[anyRun] = true
		err = errors.Join(err, store.Exec(ctx, x.db, `REPLACE INTO program VALUES (?, ?)`, name, seq))
	}
	return err
}

// notePattern has machines asked about the programs of a pattern, or of a bot, before any run needs them.
func (x *indexer) notePattern(ctx context.Context, p Page, text string, seq int64) error {
	if strings.HasPrefix(p.Name, "bot/") && authority.Vouches(p.Sender, p.Name) {
		var bot struct{ Programs []string }
		if block, err := protocol.PageJSON(text); err == nil {
			_ = json.Unmarshal([]byte(block), &bot) // A broken page names none.
		}
		return x.notePrograms(ctx, bot.Programs, seq)
	}
	if !p.Sender.Admin() || !strings.HasPrefix(p.Name, protocol.PatternPrefix) {
		return nil
	}
	if pattern, err := protocol.ParsePattern(text); err == nil {
		return x.notePrograms(ctx, programsOf(pattern.Layers), seq)
	}
	return nil
}

// noteCache remembers that the machine which has started a run now has its caches.
func (x *indexer) noteCache(ctx context.Context, run Run) error {
	if run.Needs.Cache == "" || run.State.Clone == "" {
		return nil
	}
	return store.Exec(ctx, x.db, `INSERT OR IGNORE INTO cache VALUES (?, ?)`, run.Needs.Cache, run.State.Clone)
}

func (v view) programs(ctx context.Context) ([]string, error) {
	return store.Column[string](ctx, v.db, `SELECT name FROM (SELECT name FROM program ORDER BY seq DESC LIMIT ?) ORDER BY name`, maxPrograms)
}
