package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Rehearse returns why [Open] would refuse a file's format, and changes nothing: it applies the migrations
// that the file lacks, and takes them back. Another release may be writing to the file.
func Rehearse(ctx context.Context, path string, migrations []string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := Pool(path, "mode=rw&_txlock=immediate", 1)
	if err == nil {
		err = errors.Join(rehearse(ctx, db, migrations), db.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func rehearse(ctx context.Context, db *sql.DB, migrations []string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // Closing the file takes it back too.
	return migrate(ctx, tx, migrations)
}
