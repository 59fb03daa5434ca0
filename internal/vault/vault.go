// Package vault holds what a server knows that the repository cannot: who sent each artifact and
// with what authority, which logins OCX made, what it has undertaken to write once, and secrets.
//
// The vault is one SQLite file beside the repository. It never syncs and cannot be derived, so it
// belongs in every backup. Whatever must hold across processes is a transaction here.
package vault

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"ocx/internal/store"
)

// migrations only ever grows: see package store.
var migrations = []string{`
CREATE TABLE vault(project TEXT NOT NULL, key TEXT NOT NULL, history INT NOT NULL, receipt INT NOT NULL);
CREATE TABLE judgment(seq INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, judgment TEXT NOT NULL);
CREATE TABLE pending(hash TEXT NOT NULL UNIQUE, pending TEXT NOT NULL);
CREATE TABLE announced(hash TEXT PRIMARY KEY, seen INT NOT NULL, gone INT NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE vouched(hash TEXT PRIMARY KEY, sender TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE login(name TEXT PRIMARY KEY, party TEXT NOT NULL, run TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE once(key TEXT PRIMARY KEY, owner TEXT NOT NULL, sender TEXT NOT NULL, hash TEXT NOT NULL, time INT NOT NULL, unsent BLOB);
CREATE INDEX once_unsent ON once(time) WHERE unsent IS NOT NULL;
CREATE TABLE sign_in(hash TEXT PRIMARY KEY, login TEXT NOT NULL, expires INT NOT NULL) WITHOUT ROWID;
CREATE TABLE shipped(hash TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE progress(run TEXT PRIMARY KEY, progress TEXT NOT NULL) WITHOUT ROWID;
`, `
CREATE TABLE secret(name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE usage(run TEXT NOT NULL, attempt INT NOT NULL, model TEXT NOT NULL, day TEXT NOT NULL, calls INT NOT NULL, unmetered INT NOT NULL,
	input INT NOT NULL, output INT NOT NULL, cache_read INT NOT NULL, cache_write INT NOT NULL, PRIMARY KEY (run, attempt, model, day)) WITHOUT ROWID;
CREATE INDEX usage_day ON usage(day);
`, `
CREATE TABLE webhook(id TEXT PRIMARY KEY, login TEXT NOT NULL UNIQUE, url TEXT NOT NULL, format TEXT NOT NULL, base TEXT NOT NULL,
	told INT NOT NULL, trouble TEXT NOT NULL) WITHOUT ROWID;
`, `
CREATE TABLE machine(login TEXT NOT NULL, clone TEXT NOT NULL, seen INT NOT NULL, heard INT NOT NULL, machine TEXT NOT NULL,
	unstarted TEXT NOT NULL, PRIMARY KEY (login, clone));
CREATE TABLE letter(login TEXT NOT NULL, letter TEXT NOT NULL, PRIMARY KEY (login, letter)) WITHOUT ROWID;
CREATE TABLE restored(id TEXT NOT NULL, time INT NOT NULL, seq INT NOT NULL, met INT NOT NULL, unasked INT NOT NULL);
`, `
CREATE TABLE form(login TEXT NOT NULL, key TEXT NOT NULL, time INT NOT NULL, receipt TEXT, PRIMARY KEY (login, key));
`, `
CREATE TABLE connector(login TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE granted(id TEXT PRIMARY KEY, login TEXT NOT NULL, plain INT NOT NULL, expires INT, terms TEXT NOT NULL);
`, `
CREATE TABLE old_clone(node TEXT NOT NULL, code TEXT NOT NULL, PRIMARY KEY (node, code)) WITHOUT ROWID;
`, `
CREATE TABLE upstream(userinfo TEXT NOT NULL);
`, `
ALTER TABLE usage ADD cost REAL NOT NULL DEFAULT 0;
ALTER TABLE usage ADD priced INT NOT NULL DEFAULT 0;
ALTER TABLE usage ADD estimated INT NOT NULL DEFAULT 0;
CREATE TABLE cap(scope TEXT NOT NULL, day TEXT NOT NULL, dollars REAL NOT NULL, PRIMARY KEY (scope, day)) WITHOUT ROWID;
CREATE TABLE price(model TEXT PRIMARY KEY, rates TEXT NOT NULL) WITHOUT ROWID;
`}

// Vault is the open vault of one project.
type Vault struct {
	db  *store.DB
	key string

	// unsaved has, by login and clone, the newest Machine that could not be written. It may be the one
	// that says that the disk is full.
	unsaved sync.Map
}

// Open opens a project's vault. If there is none it makes one, for which every receipt up to
// lastReceipt is history.
func Open(ctx context.Context, path, project string, lastReceipt int64) (*Vault, error) {
	db, err := store.Open(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	v := &Vault{db: db}
	key, owner := rand.Text(), ""
	err = db.Write(ctx, func(tx store.Conn) error {
		err := store.Exec(ctx, tx, `INSERT INTO vault SELECT ?, ?, ?, 0 WHERE NOT EXISTS (SELECT 1 FROM vault)`, project, key, lastReceipt)
		return errors.Join(err, tx.QueryRowContext(ctx, `SELECT project, key FROM vault`).Scan(&owner, &v.key))
	})
	if err == nil && owner != project {
		err = fmt.Errorf("%s is the vault of another project; move its folder away, or put that project's repository back", path)
	}
	if err == nil && v.key == key {
		err = db.Flush(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return v, nil
}

// Rehearse returns why this release could not bring a vault to its format, and changes nothing.
func Rehearse(ctx context.Context, path string) error { return store.Rehearse(ctx, path, migrations) }

// Close closes the vault.
func (v *Vault) Close() error { return v.db.Close() }

// durably commits a change that a power cut must not undo, as it would bring a dead token back. What
// the change replaced, such as a secret, is then wiped from the file.
func (v *Vault) durably(ctx context.Context, do func(store.Conn) error) error {
	if err := v.db.Write(ctx, do); err != nil {
		return err
	}
	return v.db.Flush(ctx)
}

// changeDurably is durably for one statement.
func (v *Vault) changeDurably(ctx context.Context, query string, args ...any) error {
	return v.durably(ctx, func(tx store.Conn) error { return store.Exec(ctx, tx, query, args...) })
}

// Seal returns a proof that this vault vouches for text.
func (v *Vault) Seal(text string) string {
	mac := hmac.New(sha256.New, []byte(v.key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// Sealed reports whether seal is the Seal of text.
func (v *Vault) Sealed(text, seal string) bool { return hmac.Equal([]byte(v.Seal(text)), []byte(seal)) }
