// Package backup writes a served project to one file, and makes a project of such a file.
//
// The file is a gzipped tar: a manifest, the repository with its receipts, the vault, the git mirror
// with its map of commits, the settings of apps, the logs of failed runs, and the logins that the
// server's root keeps for the project. The index and releases are left out, since they can be made again.
//
// Only the mirror is held still, while it and the repository are copied. The vault is copied last, and
// by then knows the sender of everything in the repository's copy. What it knows beyond that,
// [record.Rewind] takes out when the file is restored.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ocx/internal/apps"
	"ocx/internal/gitmirror"
	"ocx/internal/record"
	"ocx/internal/root"
)

const format = 1

// The names in the file.
const (
	manifestName   = "ocx-backup.json"
	repositoryName = "repository.fossil"
	mirrorFolder   = "git"
	loginsFolder   = "credentials"
)

// Manifest says what a backup is of.
type Manifest struct {
	Version int       `json:"version" doc:"of the backup's format"`
	Name    string    `json:"name" doc:"the project's"`
	Project string    `json:"project" doc:"Fossil's project code"`
	Taken   time.Time `json:"taken"`
}

// Write backs a record up to a new file that only its owner can read. The file is there whole or not at all.
func Write(ctx context.Context, r *record.Record, dir root.Dir, path string) error {
	m := Manifest{Version: format, Name: r.Name(), Project: r.Repo.ProjectCode(), Taken: time.Now().UTC().Truncate(time.Second)}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".backing-up-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	parts := filepath.Join(scratch, "parts")
	if err := gather(ctx, r, dir, parts, m); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(scratch, "draft"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(pack(draft, parts), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// A hard link would refuse a taken name by itself, but many mounts that hold backups have none.
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func gather(ctx context.Context, r *record.Record, dir root.Dir, parts string, m Manifest) error {
	manifest, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return errors.Join(
		root.WriteFile(filepath.Join(parts, manifestName), manifest),
		copyFiles(filepath.Join(dir.Credentials(), m.Project), filepath.Join(parts, loginsFolder)),
		copySettings(record.Folder(r.Repo.Path), parts),
		copyLogs(record.Folder(r.Repo.Path), parts),
		gitmirror.CopyTo(ctx, r.Repo, filepath.Join(parts, mirrorFolder), func() error {
			return r.Repo.CopyTo(ctx, filepath.Join(parts, repositoryName))
		}),
		r.CatchUp(ctx),
		r.Vault.CopyTo(ctx, filepath.Join(parts, record.VaultFile)),
	)
}

// copySettings copies each app's settings from a repository's own folder, to the same path under another.
func copySettings(from, to string) error {
	names, err := fs.Glob(os.DirFS(from), apps.SettingsGlob)
	for _, name := range names {
		err = errors.Join(err, copyFile(filepath.Join(from, name), filepath.Join(to, name)))
	}
	return err
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return root.WriteFile(to, data)
}

// copyFiles copies the regular files of a folder, if there is one, over none that exists.
func copyFiles(from, to string) error {
	entries, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		target := filepath.Join(to, entry.Name())
		if _, absent := os.Lstat(target); absent == nil || !entry.Type().IsRegular() {
			continue
		}
		err = errors.Join(err, copyFile(filepath.Join(from, entry.Name()), target))
	}
	return err
}

// pack puts the manifest first, so that a reader can refuse the file before it has unpacked it.
func pack(w io.Writer, parts string) error {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipped)
	if err := add(archive, parts, manifestName); err != nil {
		return err
	}
	err = fs.WalkDir(os.DirFS(parts), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == manifestName {
			return err
		}
		return add(archive, parts, name)
	})
	return errors.Join(err, archive.Close(), zipped.Close())
}

func add(archive *tar.Writer, dir, name string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
