package runstate

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"
)

// segmentSize is the size at which a log goes on in a new file. Only the newest two are kept.
const segmentSize = 1 << 20

// A Log is the newest part of one stream of a run's output, over all its attempts. Each file is
// named for the offset in the stream at which it starts, so a reader can tell what it has missed.
type Log string

// Stdout returns the log of standard output.
func (f Folder) Stdout() Log { return Log(f.Path("stdout.")) }

// Stderr returns the log of standard error.
func (f Folder) Stderr() Log { return Log(f.Path("stderr.")) }

func (l Log) segment(start int64) string { return string(l) + strconv.FormatInt(start, 10) }

// starts returns none for a log that cannot be read: output is never a reason to hold back a report.
func (l Log) starts() []int64 {
	starts, _ := numbered(filepath.Split(string(l)))
	return starts
}

// End returns how many bytes the stream has had.
func (l Log) End() (end int64) {
	for _, start := range l.starts() {
		if info, err := os.Stat(l.segment(start)); err == nil {
			end = start + info.Size()
		}
	}
	return end
}

// Size returns how many of those bytes are kept.
func (l Log) Size() int64 {
	if starts := l.starts(); len(starts) > 0 {
		return max(0, l.End()-starts[0])
	}
	return 0
}

// Read returns what is kept of the stream from an offset on, and the offset at which that starts.
func (l Log) Read(from int64) (data []byte, start int64) { return l.part(from, math.MaxInt32) }

// Tail returns the last size bytes after an offset, from a whole character on. It says so if that
// leaves anything out.
func (l Log) Tail(from int64, size int) string {
	if size == 0 {
		return ""
	}
	data, start := l.Read(max(from, l.End()-int64(size)))
	if start == from {
		return string(data)
	}
	for i := 1; i < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); i++ {
		data, start = data[1:], start+1
	}
	return LeftOut(start-from) + string(data)
}

// LeftOut returns the line that stands for output that is not shown.
func LeftOut(bytes int64) string { return fmt.Sprintf("[%d earlier bytes left out]\n", bytes) }

// Remove deletes the log.
func (l Log) Remove() error {
	for _, start := range l.starts() {
		if err := os.Remove(l.segment(start)); err != nil {
			return err
		}
	}
	return nil
}

// A LogWriter adds to a log. It must be the only one.
type LogWriter struct {
	log  Log
	end  int64
	file *os.File // nil until there is something to write
}

// Writer returns a writer that goes on from the end of the log.
func (l Log) Writer() *LogWriter { return &LogWriter{log: l, end: l.End()} }

// Write implements io.Writer.
func (w *LogWriter) Write(p []byte) (written int, err error) {
	for written < len(p) {
		start := w.end - w.end%segmentSize
		if w.file == nil {
			_ = os.Remove(w.log.segment(start - 2*segmentSize)) // the first two have none to drop
			if w.file, err = os.OpenFile(w.log.segment(start), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
				return written, err
			}
		}
		room := int(start + segmentSize - w.end)
		n, err := w.file.Write(p[written:min(len(p), written+room)])
		written, w.end = written+n, w.end+int64(n)
		if n == room {
			err = w.Close()
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Close implements io.Closer.
func (w *LogWriter) Close() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
