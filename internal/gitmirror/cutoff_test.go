package gitmirror_test

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/gitmirror"
	"ocx/internal/record"
)

// cutOff runs an update that must fail. It calls cut, with a record of the update's own, as the fetch begins.
func (p *project) cutOff(source gitmirror.Source, cut func(r *record.Record, stop func())) {
	p.t.Helper()
	r := must(record.Open(p.t.Context(), p.Repo.Path))
	defer r.Close()
	ctx, stop := context.WithCancel(p.t.Context())
	defer stop()
	_, err := gitmirror.Update(ctx, r, source, func(format string, _ ...any) {
		if strings.HasPrefix(format, "Fetching") {
			cut(r, stop)
		}
	})
	if err == nil {
		p.t.Fatal("the update was not cut off")
	}
}

func (p *project) alterMap(statement string) {
	p.t.Helper()
	db := must(sql.Open("sqlite3", filepath.Join(gitmirror.Dir(p.Repo), "../map.db")))
	defer db.Close()
	must(db.ExecContext(p.t.Context(), statement))
}

func (p *project) checkins() int { return len(must(p.Repo.History(p.t.Context()))) }

func TestAnUpdateThatWasCutOffGoesOn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cut     func(p *project, r *record.Record)
		arrived bool // some check-ins reach Fossil before the cut
	}{
		"when the map has pairs that Fossil lacks": {func(_ *project, r *record.Record) { r.Vault.Close() }, false},
		"when Fossil has the first load, and the map does not know": {func(p *project, _ *record.Record) {
			p.alterMap(`CREATE TRIGGER cut BEFORE UPDATE ON pair BEGIN SELECT raise(ABORT, 'cut'); END`)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := imported(t, `git init -qb main; c a`)
			// The large file fills the first load.
			p.git(`c b; git switch -qc side; head -c 4200000 /dev/zero >large; c c; git switch -q main; c d; git merge -q --no-edit side; git tag v1`)
			p.cutOff(gitmirror.Source{}, func(r *record.Record, _ func()) { c.cut(p, r) })
			p.alterMap(`DROP TRIGGER IF EXISTS cut`)
			arrived := p.checkins() - 1
			if (arrived > 0) != c.arrived || arrived == 4 {
				t.Fatalf("%d check-ins arrived before the cut", arrived)
			}
			same(t, p.update().Commits, 4-arrived)
			same(t, p.checkins(), 5)
			same(t, p.mirror(`git rev-parse side v1`), p.git(`git rev-parse side v1`))
			p.inStep()
		})
	}
}

func TestAWebhooksUpdateOutlivesAStop(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a`)
	follow := func() string {
		must(gitmirror.UpdateIfDue(t.Context(), p.Record, slog.New(slog.DiscardHandler)))
		return p.summary("trunk")
	}
	p.git(`c b`)
	check(t, gitmirror.Ask(t.Context(), p.Record))
	p.cutOff(gitmirror.Source{}, func(_ *record.Record, stop func()) { stop() })
	same(t, follow(), "trunk: a b")
	p.git(`c unasked`)
	same(t, follow(), "trunk: a b")
}

func TestAnUpstreamNeverGetsAnothersToken(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a`)
	check(t, gitmirror.Remember(t.Context(), p.Record, gitmirror.Source{}.As("ann", "token")))
	moved := t.TempDir()
	sh(t, moved, `git clone -q "$OLD" .`, "OLD="+p.upstream)
	p.cutOff(gitmirror.Source{Location: moved}, func(r *record.Record, _ func()) { r.Vault.Close() })
	same(t, must(p.Vault.UpstreamLogin(t.Context())), "ann:token")
	same(t, must(gitmirror.StateOf(t.Context(), p.Repo)).Upstream, p.upstream)
}
