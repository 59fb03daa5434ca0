package workspace

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"strings"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/sandbox/beneath"
)

// checkout writes the files itself, since Fossil takes several times as long. Meanwhile Fossil opens
// the checkout around them, which is mostly waiting for the disk.
func (w *Workspace) checkout(ctx context.Context, into string, step protocol.Step) error {
	err := w.fill(ctx, into, step, func(to filler, files []artifact.File) error {
		to.replace = true
		rest, err := to.prepare(ctx, files)
		if err != nil {
			return err
		}
		written := make(chan error)
		go func() { written <- to.write(ctx, rest) }()
		err = w.openCheckout(ctx, into, w.checkin(step))
		return cmp.Or(<-written, err)
	})
	if err == nil {
		w.record.Checkout = into
	}
	return err
}

// prepare writes all that `fossil open --keep` may depend on, and returns the other files. Fossil reads
// its settings, writes or removes the manifest files, and makes the folders of "empty-dirs", to which
// any folder or link may lead.
func (f filler) prepare(ctx context.Context, files []artifact.File) (rest []artifact.File, err error) {
	var first []artifact.File
	made := map[string]bool{".": true}
	for _, file := range files {
		if dir := path.Dir(file.Name); !made[dir] {
			if err := beneath.MkdirAll(f.tree, dir, f.owner); err != nil {
				return nil, err
			}
			made[dir] = true
		}
		if file.Perm == "l" || strings.HasPrefix(file.Name, ".fossil-settings/") || strings.HasPrefix(file.Name, "manifest") {
			first = append(first, file)
		} else {
			rest = append(rest, file)
		}
	}
	return rest, f.write(ctx, first)
}

// openCheckout has Fossil make a folder a checkout of the run's clone, without writing the check-in's files.
func (w *Workspace) openCheckout(ctx context.Context, into, checkin string) error {
	// The clone is new, so a checkout that is here is what an earlier attempt left half made.
	if err := beneath.RemoveAll(w.record.Path, filepath.Join(into, checkoutFile)); err != nil {
		return err
	}
	// A relative path holds both in the sandbox and for a person who opens a kept workspace.
	clone, err := filepath.Rel(into, w.record.Clone)
	if err != nil {
		return err
	}
	box, err := w.openFossil(ctx, w.record)
	if err != nil {
		return err
	}
	defer box.close()
	_, err = box.run(ctx, into, "open", "./"+clone, checkin, "--keep", "--nosync", "--force", "--nested")
	return err
}
