package fossil

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"ocx/internal/store"
)

// A DocType is a sort of thing that Fossil's full-text index holds.
type DocType string

// The types, by Fossil's letters for them.
const (
	DocPost    DocType = "f"
	DocTicket  DocType = "t"
	DocPage    DocType = "w"
	DocCheckin DocType = "c"
)

// searchSettings is a table of the setting that switches on each type.
const searchSettings = `(SELECT column1 AS type, column2 AS name FROM
	(VALUES ('f', 'search-forum'), ('t', 'search-tkt'), ('w', 'search-wiki'), ('c', 'search-ci')))`

// settingsOn selects the names of the settings that are on.
const settingsOn = `SELECT name FROM config WHERE lower(value) IN ('1', 'on', 'yes', 'true')`

// EnableSearch gives the repository a full-text index of every type, in which the forms of an
// English word match each other. The index is filled by the first search.
func (r *Repo) EnableSearch(ctx context.Context) error {
	// Older versions of Fossil read the first setting, and newer ones the second.
	if err := r.SetConfig(ctx, map[string]string{"search-stemmer": "1", "search-tokenizer": "porter"}); err != nil {
		return err
	}
	if _, _, err := (command{args: []string{"fts-config", "index", "on", "-R", r.Path}}).run(ctx); err != nil {
		return err
	}
	_, err := r.write.ExecContext(ctx, `REPLACE INTO config(name, value, mtime) SELECT name, '1', unixepoch() FROM `+searchSettings)
	return err
}

// A SearchIndex describes a repository's full-text index.
type SearchIndex struct {
	Types     []DocType // those switched on; none if there is no FTS5 index
	Tokenizer string    // "porter", "trigram" or "unicode61"
}

// SearchIndex says what can be searched.
func (r *Repo) SearchIndex(ctx context.Context) (index SearchIndex, err error) {
	index.Tokenizer, err = value[string](ctx, r.read, `
		SELECT CASE WHEN sql LIKE '%porter%' THEN 'porter' WHEN sql LIKE '%trigram%' THEN 'trigram' ELSE 'unicode61' END
		FROM sqlite_schema WHERE name = 'ftsidx' AND sql LIKE '%fts5%'`)
	if errors.Is(err, ErrNotFound) {
		return index, nil
	} else if err != nil {
		return index, err
	}
	index.Types, err = store.Column[DocType](ctx, r.read, `SELECT type FROM `+searchSettings+` WHERE name IN (`+settingsOn+`)`)
	return index, err
}

// unlisted selects the tickets and pages that the index has no row for. Fossil 2.21 makes none for a
// new ticket, and every version keeps the row of the page that came last, not of the newest.
const unlisted = `
	SELECT 't', tkt_id, NULL, 0 FROM ticket WHERE NOT EXISTS(SELECT 1 FROM ftsdocs WHERE type = 't' AND rid = tkt_id)
	UNION ALL
	SELECT 'w', p.rid, p.name, 0 FROM (` + statedPages + `) p WHERE NOT EXISTS(SELECT 1 FROM ftsdocs d WHERE type = 'w' AND d.rid = p.rid)`

// unindexed selects the rows whose text is still to be indexed. Fossil looks for changed documentation
// only while a branch's tip is among them, so where it searches that, the tips are left to it.
const unindexed = `
	SELECT rowid AS id FROM ftsdocs d WHERE idxed == 0 AND type IN ('f', 't', 'w', 'c')
	AND iif(type = 't', rid IN (SELECT tkt_id FROM ticket), rid NOT IN private AND EXISTS(SELECT 1 FROM event WHERE objid = d.rid))
	AND NOT (type = 'c' AND rid IN leaf AND 'search-doc' IN (` + settingsOn + `))`

// indexBatchSize bounds how long indexing holds the write lock at a time.
const indexBatchSize = 500

// indexBatch indexes some rows, and labels them for Fossil's own search page. Only Fossil's shell has
// the functions title and body, which Fossil calls again to take a row out. That page would catch up
// too, but on the whole backlog at once, which could keep writers waiting for long.
const indexBatch = `
	BEGIN IMMEDIATE;
	INSERT INTO ftsdocs(type, rid, name, idxed) ` + unlisted + `;
	CREATE TEMP TABLE batch AS ` + unindexed + ` LIMIT %d;
	INSERT INTO ftsidx(rowid, title, body) SELECT rowid, title, body FROM ftscontent WHERE rowid IN batch;
	UPDATE ftsdocs SET idxed = 1, (label, url, mtime) = (
		SELECT 'Ticket: ' || title('t', tkt_id, NULL), '/tktview/' || tkt_uuid, tkt_mtime FROM ticket WHERE tkt_id = ftsdocs.rid)
	WHERE type = 't' AND rowid IN batch;
	UPDATE ftsdocs SET idxed = 1, (name, label, url, mtime) = (
		SELECT substr(comment, 2), 'Wiki: ' || substr(comment, 2), '/wiki?name=' || urlencode(substr(comment, 2)), e.mtime
		FROM event e WHERE objid = ftsdocs.rid)
	WHERE type = 'w' AND rowid IN batch;
	UPDATE ftsdocs SET idxed = 1, (label, url, mtime) = (
		SELECT iif(e.type = 'f', 'Forum ' || comment, 'Check-in ' || substr(uuid, 1, 16)), iif(e.type = 'f', '/forumpost/', '/info/') || uuid, e.mtime
		FROM event e JOIN blob b ON b.rid = objid WHERE objid = ftsdocs.rid)
	WHERE type IN ('f', 'c') AND rowid IN batch;
	COMMIT;
`

// CatchUpSearch indexes what has been written since the last search. A write only notes that its
// text is due. This starts no process and takes no lock unless something is.
func (r *Repo) CatchUpSearch(ctx context.Context) error {
	due, err := value[int](ctx, r.read, `SELECT (SELECT count(*) FROM (`+unlisted+`)) + (SELECT count(*) FROM (`+unindexed+`))`)
	// Counting once keeps busy writers from holding a search here for ever.
	for ; due > 0 && err == nil; due -= indexBatchSize {
		script := strings.NewReader(".bail on\n.timeout 30000\n" + fmt.Sprintf(indexBatch, indexBatchSize))
		_, _, err = command{args: SQL("-R", r.Path), stdin: script}.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("updating the search index: %w", err)
	}
	return nil
}

// A DocRef is a row of the full-text index.
type DocRef struct {
	Type DocType
	id   int64
}

// Candidates returns what may match a query in FTS5's syntax, best first and of the given types. The
// index also holds old versions, held text and the names of fields, so check each against its
// [Repo.Document]. First come the pages whose name holds the hint, since Fossil 2.21 indexes no names,
// and the check-ins that [Repo.CatchUpSearch] leaves to Fossil.
func (r *Repo) Candidates(ctx context.Context, query, hint string, types []DocType, limit int) ([]DocRef, error) {
	// Other readers are spared the cost of loading the extension.
	name := url.URL{Scheme: "file", Path: r.Path, RawQuery: "_pragma=busy_timeout(30000)&mode=ro"}
	db, err := driver.Open(name.String(), fts5.Register)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	letters := ""
	for _, t := range types {
		letters += string(t)
	}
	return store.Rows(ctx, db, func(d *DocRef) []any { return []any{&d.Type, &d.id} }, `
		WITH matched AS MATERIALIZED (SELECT rowid AS id, bm25(ftsidx, 4, 1) AS score FROM ftsidx WHERE ftsidx MATCH ?1)
		SELECT type, rid FROM (
			SELECT type, rid, mtime, score FROM matched CROSS JOIN ftsdocs d ON d.rowid = id
			UNION ALL SELECT type, rid, mtime, -1e9 FROM ftsdocs WHERE type = 'w' AND instr(lower(name), lower(?2))
			UNION ALL SELECT type, rid, mtime, -1e6 FROM ftsdocs WHERE type = 'c' AND idxed == 0)
		WHERE instr(?3, type) GROUP BY type, rid ORDER BY min(score), max(mtime) DESC LIMIT ?4`, query, hint, letters, limit)
}
