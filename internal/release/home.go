package release

import (
	"context"
	"os"
	"path/filepath"

	"ocx/internal/root"
)

// Own returns the store that the running program was released into, if it was.
func Own() (Store, bool) {
	program, err := os.Executable()
	folder := filepath.Dir(program)
	staged := filepath.Dir(folder)
	return Store(filepath.Dir(staged)), err == nil && IsName(filepath.Base(folder)) && filepath.Base(staged) == "staged"
}

// rootLink is the name, among a repository's own files, of a link to the root that serves it.
const rootLink = "root"

// NoteRoot records which root serves the repository that has that folder. A CGI has no other way to know.
func NoteRoot(folder string, dir root.Dir) error {
	if noted, _ := os.Readlink(filepath.Join(folder, rootLink)); noted == string(dir) {
		return nil
	}
	return link(string(dir), filepath.Join(folder, rootLink))
}

// Serving returns the store of OCX's releases for the repository that has that folder: the running
// program's own, or else that of the noted root.
func Serving(folder string) (Store, bool) {
	if store, released := Own(); released {
		return store, true
	}
	noted, err := os.Readlink(filepath.Join(folder, rootLink))
	return Of(root.Dir(noted)), err == nil
}

// NextCGI is the name under which the staged release is served.
const NextCGI = "ocx2-cgi-next"

type previewKey struct{}

// WithPreview marks a call as one that came by the name [NextCGI].
func WithPreview(ctx context.Context) context.Context {
	return context.WithValue(ctx, previewKey{}, true)
}

// IsPreview reports whether [WithPreview] marked the call.
func IsPreview(ctx context.Context) bool { return ctx.Value(previewKey{}) != nil }
