package release

import (
	"context"
	"os"
	"path/filepath"

	"ocx/internal/root"
	"ocx/internal/tool"
)

// Own returns the store that the running program was released into, if it was.
func Own() (Store, bool) {
	program, err := os.Executable()
	folder := filepath.Dir(program)
	staged := filepath.Dir(folder)
	return Store(filepath.Dir(staged)), err == nil && IsName(filepath.Base(folder)) && filepath.Base(staged) == "staged"
}

// Unaccepted reports whether the running program is a release that is not current.
func Unaccepted() bool {
	store, released := Own()
	if !released {
		return false
	}
	self, _ := os.Executable() // Own has found it.
	state, err := store.State()
	return err != nil || filepath.Dir(self) != store.Folder(state.Current)
}

// Lasting returns a path of the running program that is fit to be written down. A release's own
// folder is deleted once two others have followed it, so for a release that is the current one's link.
func Lasting() (string, error) {
	store, released := Own()
	if !released {
		return os.Executable()
	}
	program := filepath.Join(store.Current(), OCX)
	if _, err := os.Stat(program); err != nil {
		return "", tool.Errorf(tool.Conflict, "this program is a staged release, and none has been accepted").WithFix("ocx accept")
	}
	return program, nil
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
