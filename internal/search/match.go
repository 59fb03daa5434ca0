package search

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"unicode"

	"github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"
)

// parseQuery turns any text into an FTS5 query for all of its words. Words between a pair of double
// quotes must stand together, and a word that ends in * is a prefix; nothing else is syntax. It also
// returns the longest run of letters and digits. Text with none gives no query.
func parseQuery(text string) (query, longest string) {
	var terms []string
	parts := strings.Split(strings.ReplaceAll(text, "\x00", " "), `"`)
	for i, part := range parts {
		phrases := strings.Fields(part)
		if quoted := i%2 == 1 && i < len(parts)-1; quoted {
			phrases = []string{part}
		}
		for _, phrase := range phrases {
			runs := strings.FieldsFunc(phrase, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
			if len(runs) == 0 {
				continue
			}
			for _, run := range runs {
				if len(run) > len(longest) {
					longest = run
				}
			}
			term := `"` + strings.TrimRight(phrase, "*") + `"`
			if strings.HasSuffix(phrase, "*") {
				term += "*"
			}
			terms = append(terms, term)
		}
	}
	return strings.Join(terms, " "), longest
}

// A place is where in a text a query matched.
type place int

const (
	nowhere place = iota
	inDetails
	inWords
)

// A matcher tries one query on one text at a time, splitting words as the repository's index does.
type matcher struct {
	db    *sql.DB
	query string
}

func newMatcher(ctx context.Context, tokenizer, query string) (matcher, error) {
	db, err := driver.Open(":memory:", fts5.Register)
	if err != nil {
		return matcher{}, err
	}
	db.SetMaxOpenConns(1) // Another connection would have another database.
	if _, err := db.ExecContext(ctx, `CREATE VIRTUAL TABLE doc USING fts5(heading, words, details, tokenize = `+tokenizer+`)`); err != nil {
		return matcher{}, errors.Join(err, db.Close())
	}
	return matcher{db, query}, nil
}

func (m matcher) close() { m.db.Close() }

// match says where the query matches a text, and returns the part of it that shows so.
func (m matcher) match(ctx context.Context, t text) (snippet string, where place, err error) {
	tx, err := m.db.BeginTx(ctx, nil)
	if err != nil {
		return "", nowhere, err
	}
	defer tx.Rollback() //nolint:errcheck // This empties the table; if it fails, so does the next match.
	if _, err := tx.ExecContext(ctx, `INSERT INTO doc VALUES (?, ?, ?)`, t.heading, t.words, t.details); err != nil {
		return "", nowhere, err
	}
	for _, try := range []struct {
		where   place
		columns string
		snippet int // the column to cut it from; -1 for the one that matches best
	}{{inWords, "{heading words}", 1}, {inDetails, "{heading words details}", -1}} {
		err := tx.QueryRowContext(ctx, `SELECT snippet(doc, ?, '', '', '…', 24) FROM doc WHERE doc MATCH ?`,
			try.snippet, try.columns+": ("+m.query+")").Scan(&snippet)
		if !errors.Is(err, sql.ErrNoRows) {
			return snippet, try.where, err
		}
	}
	return "", nowhere, nil
}
