package apps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ocx/internal/root"
	"ocx/internal/sandbox"
)

const (
	// repositoryAt is the folder in which a program sees the repository's public copy.
	repositoryAt = "/repository"
	// copyPatience bounds the making of that copy.
	copyPatience = 2 * time.Minute
	// copyRest is how many times as long as it took a costly copy is kept, whatever changes. Otherwise
	// whoever can post and then visit would keep the server copying.
	copyRest = 10
)

// costlyCopy is the time beyond which a copy is costly.
var costlyCopy = 2 * time.Second

func (a App) repositoryInBox() string { return filepath.Join(repositoryAt, filepath.Base(a.repo.Path)) }

// openBoxFor opens the sandbox of a request. It holds the repository's public copy if the visitor
// could clone or pull as much.
func (a App) openBoxFor(ctx context.Context, folder string, req Request) (*sandbox.Box, error) {
	if !strings.ContainsAny(req.Letters, "go") {
		return openBox(ctx, folder)
	}
	// The next visitor needs the copy too, so it goes on if this one leaves.
	copying, cancel := context.WithTimeout(context.WithoutCancel(ctx), copyPatience)
	defer cancel()
	unlock, err := root.LockAny(copying, a.path(".serving", "lock"))
	if err != nil {
		return nil, err
	}
	defer unlock() // Once a copy is bound, it may be deleted.
	public, err := a.publicCopy(copying)
	if err != nil {
		return nil, err
	}
	return openBox(ctx, folder, sandbox.Bind{Source: public, Target: a.repositoryInBox(), ReadOnly: true})
}

// publicCopy returns the path of the repository's public copy, which it makes anew if that has changed.
// The file is named by what it holds. Its time of modification says until when it will do regardless.
func (a App) publicCopy(ctx context.Context) (string, error) {
	stamp, err := a.repo.PublicStamp(ctx)
	if err != nil {
		return "", err
	}
	folder, name := a.path(".serving", "copy"), fmt.Sprintf("%x", sha256.Sum256([]byte(stamp)))
	held, _ := os.ReadDir(folder) // What cannot be listed is made again.
	for _, entry := range held {
		if info, err := entry.Info(); err == nil && (entry.Name() == name || isResting(info)) {
			return filepath.Join(folder, entry.Name()), nil
		}
	}

	public, draft, began := filepath.Join(folder, name), a.path(".serving", "draft"), time.Now()
	if err := errors.Join(os.RemoveAll(draft), os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return "", err
	}
	defer os.Remove(draft) // It may be what filled the disk.
	if err := a.repo.CopyPublicTo(ctx, draft); err != nil {
		return "", err
	}
	if err := errors.Join(os.Chmod(draft, 0o444), os.Chtimes(draft, time.Time{}, restsUntil(time.Since(began)))); err != nil {
		return "", err
	}
	return public, os.Rename(draft, public)
}

func restsUntil(took time.Duration) time.Time {
	if took <= costlyCopy {
		return time.Unix(0, 0)
	}
	return time.Now().Add(copyRest * took)
}

// isResting disbelieves a rest that is longer than any can be, as after the clock was set back.
func isResting(public os.FileInfo) bool {
	left := time.Until(public.ModTime())
	return left > 0 && left <= copyRest*copyPatience
}
