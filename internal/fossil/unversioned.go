package fossil

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
	"ocx/internal/store"
)

// An Unversioned is a file that has no history: a repository holds only its newest content.
type Unversioned struct {
	Name  string
	Hash  string // "" if the file was removed
	Size  int64
	Mtime int64 // in seconds since 1970
}

// maxUnversionedName is the limit of `fossil unversioned add`.
const maxUnversionedName = 500

// CheckUnversionedName says why Fossil would not take name for an unversioned file, if it would not.
func CheckUnversionedName(name string) error {
	// Fossil does not escape these names when it syncs, and takes no character beyond 16 bits.
	unfit := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == '\\' || r >= unicode.ReplacementChar
	}
	climbs := func(part string) bool { return part == "" || part == "." || part == ".." }
	if len(name) > maxUnversionedName || strings.ContainsFunc(name, unfit) || slices.ContainsFunc(strings.Split(name, "/"), climbs) {
		return fmt.Errorf("%.80q cannot name an unversioned file: write a relative path of up to %d bytes, "+
			"with no space, backslash, emoji, or part that is ., .. or empty", name, maxUnversionedName)
	}
	return nil
}

// UnversionedFiles returns the unversioned files that have not been removed, sorted by name.
func (r *Repo) UnversionedFiles(ctx context.Context) ([]Unversioned, error) {
	return r.unversioned(ctx, `hash IS NOT NULL ORDER BY name`)
}

// Unversioned returns what is known of a name. Its Hash is empty if there is no such file.
func (r *Repo) Unversioned(ctx context.Context, name string) (Unversioned, error) {
	files, err := r.unversioned(ctx, `name = ?`, name)
	if len(files) == 0 {
		return Unversioned{Name: name}, err
	}
	return files[0], err
}

func (r *Repo) unversioned(ctx context.Context, where string, args ...any) ([]Unversioned, error) {
	if made, err := r.hasTable(ctx, "unversioned"); !made {
		return nil, err
	}
	return store.Rows(ctx, r.read, func(u *Unversioned) []any { return []any{&u.Name, &u.Hash, &u.Size, &u.Mtime} },
		`SELECT name, coalesce(hash, ''), sz, CAST(mtime AS INTEGER) FROM unversioned WHERE `+where, args...)
}

// UnversionedContent returns the bytes of a file. It fails with ErrNotFound if the file has been
// replaced or removed since it was described.
func (r *Repo) UnversionedContent(ctx context.Context, file Unversioned) (content []byte, err error) {
	var compressed bool
	err = r.read.QueryRowContext(ctx, `SELECT encoding = 1, content FROM unversioned WHERE name = ? AND hash = ?`,
		file.Name, file.Hash).Scan(&compressed, &content)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	if err == nil && compressed {
		content, err = xfer.Inflate(content, int(file.Size))
	}
	if err == nil && !artifact.Matches(file.Hash, content) {
		err = errors.New("the content does not match the hash")
	}
	return content, about("unversioned file", file.Name, err)
}

// PutUnversioned stores content under a name, with login as its sender, and returns its hash. Like
// [Repo.PushNamed], it asks nothing of the login's letters. Content that is already there is left alone.
func (r *Repo) PutUnversioned(ctx context.Context, login, name string, content []byte) (string, error) {
	if err := CheckUnversionedName(name); err != nil {
		return "", err
	}
	old, err := r.Unversioned(ctx, name)
	if err != nil || artifact.Matches(old.Hash, content) {
		return old.Hash, err
	}
	// Fossil keeps the later of two versions, by whole seconds, and drops the other in silence.
	hash, mtime := artifact.Hash(content), max(time.Now().Unix(), old.Mtime+1)
	err = r.pushCards(ctx, login, []xfer.Card{
		{Name: "pragma", Args: []string{"uv-hash", hash}}, // makes the table, if there is none
		{Name: "uvfile", Args: []string{name, strconv.FormatInt(mtime, 10), hash, strconv.Itoa(len(content)), "0"}, Payload: content},
	})
	if err != nil {
		return "", err
	}
	stored, err := r.Unversioned(ctx, name)
	if err == nil && stored.Hash != hash {
		err = errors.New("another version came at the same moment, and the repository kept that one")
	}
	return hash, about("unversioned file", name, err)
}

// RemoveUnversioned removes files, with login as the sender. Clones drop theirs when they next sync them.
func (r *Repo) RemoveUnversioned(ctx context.Context, login string, files []Unversioned) error {
	const noHash, deleted = "-", "1"
	var cards []xfer.Card
	for _, file := range files {
		mtime := max(time.Now().Unix(), file.Mtime+1)
		cards = append(cards, xfer.Card{Name: "uvfile", Args: []string{file.Name, strconv.FormatInt(mtime, 10), noHash, "0", deleted}})
	}
	return r.pushCards(ctx, login, cards)
}
