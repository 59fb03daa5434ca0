package record

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
)

// Share stores a file that a run left, in its node's name. The node needs no y, since the run's
// sender chose the names that it may use. Content is read only once that much is known to be in order.
func (r *Record) Share(ctx context.Context, node string, a protocol.Attempt, name string, content io.Reader) (protocol.SharedFile, error) {
	file := protocol.SharedFile{Name: name}
	if err := r.mayShare(ctx, node, a, name); err != nil {
		return file, err
	}
	data, err := io.ReadAll(io.LimitReader(content, protocol.MaxSharedFile+1))
	if err != nil {
		return file, tool.Errorf(tool.Unavailable, "reading the file: %w", err)
	}
	if err := checkUnversioned(name, data); err != nil {
		return file, err
	}
	err = r.lockUnversioned(ctx, func() (err error) {
		// The run may have been ended while a large file was on its way.
		if err = r.mayShare(ctx, node, a, name); err == nil {
			file.Hash, err = r.Repo.PutUnversioned(ctx, node, name, data)
		}
		return err
	})
	return file, err
}

func (r *Record) mayShare(ctx context.Context, node string, a protocol.Attempt, name string) error {
	run, err := r.running(ctx, node, a)
	if err != nil {
		return err
	}
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return err
	}
	_, m, err := r.Message(ctx, run.State.Started)
	if err != nil {
		return err
	}
	values := r.values(run, spec, run.State.User)
	if m.Started != nil {
		values = values.Set(protocol.VarCheckin, m.Started.Values.Checkin)
	}
	if !slices.ContainsFunc(spec.Process.UnversionedFiles, func(f protocol.Share) bool { return values.Fill(f.As) == name }) {
		return tool.Errorf(tool.Refused, "%.80q is not among the unversioned_files of run %s", name, protocol.Short(run.Hash))
	}
	return nil
}

// PutUnversioned stores a file for a holder of y, unless the call is a dry run, and returns its hash.
// replaces is the hash of the file that has the name now, or "" if none has. It is safe to repeat.
func (r *Record) PutUnversioned(ctx context.Context, call *tool.Call, s authority.Sender, name string, content []byte, replaces string) (string, error) {
	if s.Login == "" || !s.Has("y") {
		return "", tool.Errorf(tool.Refused, "writing unversioned files takes a login with Fossil's capability y")
	}
	if err := checkUnversioned(name, content); err != nil {
		return "", err
	}
	hash := artifact.Hash(content)
	err := r.lockUnversioned(ctx, func() error {
		old, err := r.Repo.Unversioned(ctx, name)
		switch {
		case err != nil || artifact.Matches(old.Hash, content):
			hash = old.Hash
			return err
		case old.Hash == "" && replaces != "":
			return tool.Errorf(tool.Conflict, "there is no %s to replace", name).WithFix("leave out replaces")
		case old.Hash != replaces:
			return tool.Errorf(tool.Conflict, "the server has a version of %s that you did not name", name).
				WithFix("look at it with unversioned_get, then give replaces %s", old.Hash)
		}
		return call.Change("share the unversioned file "+name, func() error {
			_, err := r.Repo.PutUnversioned(ctx, s.Login, name, content)
			return err
		})
	})
	return hash, err
}

func checkUnversioned(name string, content []byte) error {
	if err := fossil.CheckUnversionedName(name); err != nil {
		return tool.Errorf(tool.Invalid, "%w", err)
	}
	if len(content) > protocol.MaxSharedFile {
		return tool.Errorf(tool.Invalid, "%s is larger than the limit of %s", name, protocol.Size(protocol.MaxSharedFile))
	}
	return nil
}

// lockUnversioned runs do while no other process of OCX writes an unversioned file. The lock is a
// transaction on an empty database of its own, so that a large file does not hold up the vault.
func (r *Record) lockUnversioned(ctx context.Context, do func() error) error {
	lock, err := store.Open(ctx, filepath.Join(Folder(r.Repo.Path), "unversioned.lock"), nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	return lock.Write(ctx, func(store.Conn) error { return do() })
}
