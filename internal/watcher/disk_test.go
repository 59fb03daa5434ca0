package watcher

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/workspace"
)

func TestDiskFull(t *testing.T) {
	for err, want := range map[error]bool{
		fmt.Errorf("step 1: %w", &fs.PathError{Op: "write", Err: syscall.ENOSPC}): true,
		&os.LinkError{Op: "rename", Err: syscall.EDQUOT}:                          true,
		&fs.PathError{Op: "fork/exec", Err: syscall.ENOSPC}:                       false,
		&fs.PathError{Op: "open", Err: syscall.EACCES}:                            false,
	} {
		if diskFull(err) != want {
			t.Errorf("diskFull(%v) is not %t", err, want)
		}
	}
}

func TestAStepThatFailsOnAFullDiskIsLost(t *testing.T) {
	for _, test := range []struct {
		err  error
		free int64
		want protocol.Outcome
	}{
		{errors.New("fossil open: no such table: vvar"), 4096, protocol.Lost},
		{errors.New("sqlite3: database or disk is full"), 1 << 30, protocol.Lost},
		{errors.New("fossil open: no such table: vvar"), 1 << 30, protocol.Failed},
		{ending{Outcome: protocol.AtLimit, Limit: "memory"}, 0, protocol.AtLimit},
	} {
		if got := outcome(blameDisk(test.err, test.free)); got.Outcome != test.want {
			t.Errorf("%v, with %d bytes free, ends as %+v", test.err, test.free, got)
		}
	}
}

func TestReportsThatCannotBeSavedAreSentInOrder(t *testing.T) {
	heard := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var report protocol.Report
		if err := json.NewDecoder(r.Body).Decode(&report); err != nil {
			t.Error(err)
		}
		heard <- report.Reply
		fmt.Fprint(w, `{"ok":true,"result":{}}`)
	}))
	defer server.Close()
	node, err := client.New(client.Credentials{Server: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	// No file can be made behind a link to nothing, until that is removed.
	folder := filepath.Join(t.TempDir(), "run")
	if err := os.Symlink("nothing/here", folder); err != nil {
		t.Fatal(err)
	}
	w := &watcher{Site: workspace.Site{Folder: runstate.Folder(folder), Client: node, Log: slog.New(slog.DiscardHandler)}}
	reports := w.startReporter(t.Context())
	if err := reports.reply("unsaved"); err != nil || len(heard) != 1 {
		t.Fatalf("the server had %d reports when reply returned %v", len(heard), err)
	}
	for _, err := range []error{os.Remove(folder), reports.reply("saved"), reports.close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]string{"unsaved", "saved"}, []string{<-heard, <-heard}); diff != "" || len(heard) > 0 {
		t.Errorf("%d more came after these:\n%s", len(heard), diff)
	}
}
