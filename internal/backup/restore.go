package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// unfinished marks a vault's folder whose repository has not been put beside it yet.
const unfinished = "unfinished-restore"

// A Reader is an open backup.
type Reader struct {
	Manifest
	file    *os.File
	zipped  *gzip.Reader
	archive *tar.Reader
}

// Open opens a backup, and reads its manifest.
func Open(name string) (*Reader, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, tool.Errorf(tool.NotFound, "%w", err)
	}
	r := &Reader{file: file}
	switch err := r.readManifest(); {
	case r.Version > format:
		file.Close()
		return nil, tool.Errorf(tool.Setup, "%s has format %d, and this OCX knows only format %d", name, r.Version, format).WithFix("upgrade OCX")
	case err != nil:
		file.Close()
		return nil, tool.Errorf(tool.Invalid, "%s is no file that ocx backup wrote: %w", name, err)
	}
	return r, nil
}

func (r *Reader) readManifest() (err error) {
	if r.zipped, err = gzip.NewReader(r.file); err != nil {
		return err
	}
	r.archive = tar.NewReader(r.zipped)
	if first, err := r.archive.Next(); err != nil || first.Name != manifestName {
		return errors.New("it does not begin with " + manifestName)
	}
	if err := json.NewDecoder(io.LimitReader(r.archive, 1<<16)).Decode(&r.Manifest); err != nil {
		return err
	}
	if code, err := hex.DecodeString(r.Project); err != nil || len(code) == 0 {
		return errors.New("it names no project")
	}
	return nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Vacant fails if a restore to that repository would meet anything of another's. A log that SQLite
// left there would be played into the new file.
func Vacant(repository string) error {
	taken := []string{repository, repository + "-wal", repository + "-journal"}
	if _, err := os.Lstat(filepath.Join(record.Folder(repository), unfinished)); err != nil {
		taken = append(taken, record.Folder(repository))
	}
	for _, name := range taken {
		if _, err := os.Lstat(name); err == nil {
			return tool.Errorf(tool.Conflict, "%s exists, and a restore overwrites nothing", name).
				WithFix("stop its server and move %s* away, or give another --as", tool.Quote(repository))
		}
	}
	return nil
}

// Restore makes the project, with its repository at that path, which appears only once all else is
// in place. The root gains the project's logins, unless it has them.
func (r *Reader) Restore(ctx context.Context, dir root.Dir, repository string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(repository), ".restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, repositoryName)
	if err := r.unpack(scratch, record.Folder(draft)); err != nil {
		return tool.Errorf(tool.Invalid, "cannot unpack %s, which may be damaged or cut short: %w", r.file.Name(), err)
	}
	if err := errors.Join(record.Rewind(ctx, draft), root.WriteFile(filepath.Join(record.Folder(draft), unfinished), nil)); err != nil {
		return err
	}
	if err := Vacant(repository); err != nil {
		return err
	}
	folder := record.Folder(repository)
	if err := errors.Join(os.RemoveAll(folder), os.Rename(record.Folder(draft), folder)); err != nil {
		return err
	}
	if err = copyFiles(filepath.Join(scratch, loginsFolder), filepath.Join(dir.Credentials(), r.Project)); err == nil {
		err = os.Link(draft, repository)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	return errors.Join(os.Remove(filepath.Join(folder, unfinished)), syncPath(folder), syncPath(filepath.Dir(repository)))
}

func (r *Reader) unpack(scratch, folder string) error {
	for {
		header, err := r.archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		switch name := header.Name; {
		case !filepath.IsLocal(name) || header.Typeflag != tar.TypeReg:
			err = fmt.Errorf("it holds %.80q", name)
		case name == record.VaultFile, strings.HasPrefix(path.Clean(name), mirrorFolder+"/"):
			err = extract(r.archive, filepath.Join(folder, name))
		case path.Dir(name) == record.LogsFolder:
			err = extract(r.archive, filepath.Join(folder, name))
			if err == nil {
				err = os.Chtimes(filepath.Join(folder, name), header.ModTime, header.ModTime)
			}
		default:
			err = extract(r.archive, filepath.Join(scratch, name))
		}
		if err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, io.LimitReader(r.zipped, 1<<20)) // The checksum comes last.
	_, noVault := os.Stat(filepath.Join(folder, record.VaultFile))
	return errors.Join(err, noVault, copySettings(scratch, folder))
}

func extract(from io.Reader, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Sync(), file.Close())
}
