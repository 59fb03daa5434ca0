package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

// share sends the files that the run leaves as unversioned files. Its sandbox must be empty.
func (w *watcher) share(ctx context.Context) (files []protocol.SharedFile, err error) {
	for _, f := range w.grant.Run.Process.UnversionedFiles {
		file, err := w.shareOne(ctx, f)
		if err != nil {
			return files, fmt.Errorf("the program succeeded, but %s cannot be shared: %w", w.space.Values.Fill(f.At), err)
		}
		files = append(files, file)
	}
	return files, nil
}

func (w *watcher) shareOne(ctx context.Context, f protocol.Share) (shared protocol.SharedFile, err error) {
	file, err := w.space.Open(f.At, protocol.MaxSharedFile)
	if err != nil {
		return shared, err
	}
	defer file.Close()
	if found, err := w.secrets.Load().In(file); found || err != nil {
		return shared, cmp.Or(err, errors.New("it holds one of the run's secrets"))
	}
	return retry.Do(ctx, w.Log, "share a file", func() (protocol.SharedFile, error) {
		return w.Client.Share(ctx, w.Attempt, w.space.Values.Fill(f.As), io.NewSectionReader(file, 0, protocol.MaxSharedFile))
	}, tool.Conflict, tool.NotFound, tool.Invalid, tool.Refused)
}
