package fossil

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ocx/internal/throttle"
)

const (
	// spoolHead is how much of a spool stays in memory. Most pages are smaller, and so touch no disk.
	spoolHead = 1 << 20
	// spoolMargin is the room on the disk that spools leave for the record.
	spoolMargin = 256 << 20
	// maxSpooledAnswers bounds the answers that wait for their readers. One that is alone may be larger.
	maxSpooledAnswers = 1 << 30
)

// A spool holds a body on its way between Fossil and a client, so that a slow client keeps neither a
// process nor memory. What follows its head goes to a nameless file beside the repository, since /tmp is
// often memory. If the disk has no room, the rest stays in memory, and the request still succeeds.
type spool struct {
	folder string
	total  *atomic.Int64 // if not nil, counts toward maxSpooledAnswers

	head, tail bytes.Buffer
	file       *os.File
	inFile     int64
	counted    int64 // its share of total
	refused    bool  // a write would have passed maxSpooledAnswers
}

func (r *Repo) newSpool() *spool { return &spool{folder: filepath.Dir(r.Path)} }

func (s *spool) size() int64 { return int64(s.head.Len()) + s.inFile + int64(s.tail.Len()) }

func (s *spool) Write(p []byte) (int, error) {
	if s.size() < spoolHead {
		return s.head.Write(p)
	}
	if s.total != nil {
		s.counted += int64(len(p))
		if s.total.Add(int64(len(p))) > max(maxSpooledAnswers, s.counted) {
			s.refused = true
			return 0, throttle.ErrBusy
		}
	}
	if s.tail.Len() == 0 && s.writeToFile(p) {
		return len(p), nil
	}
	return s.tail.Write(p)
}

// writeToFile reports whether the disk took all of p.
func (s *spool) writeToFile(p []byte) bool {
	var disk unix.Statfs_t
	if err := unix.Statfs(s.folder, &disk); err != nil || disk.Bavail*uint64(disk.Bsize) < spoolMargin {
		return false
	}
	if s.file == nil {
		file, err := os.CreateTemp(s.folder, ".ocx-spool-")
		if err != nil {
			return false
		}
		_ = os.Remove(file.Name()) // At worst the file outlasts its use.
		s.file = file
	}
	if _, err := s.file.Write(p); err != nil {
		return false
	}
	s.inFile += int64(len(p))
	return true
}

// reader returns all that has been written, from its start.
func (s *spool) reader() io.Reader {
	return io.MultiReader(bytes.NewReader(s.head.Bytes()), io.NewSectionReader(s.file, 0, s.inFile), bytes.NewReader(s.tail.Bytes()))
}

func (s *spool) close() {
	if s.total != nil {
		s.total.Add(-s.counted)
		s.counted = 0
	}
	if s.file != nil {
		s.file.Close()
	}
}
