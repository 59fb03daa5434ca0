package runstate

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"ocx/internal/protocol"
)

const (
	// segmentSize is the size at which a log goes on in a new file.
	segmentSize = 1 << 20
	// keptEnd is how much is kept of each end of a stream, besides the file that is being written.
	keptEnd = protocol.LogEnd
)

// A Log is the first and the newest part of one stream of a run's output, over all its attempts. Each
// file is named for the offset in the stream at which it starts, so a reader can tell what it has missed.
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
func (l Log) Size() (size int64) {
	for _, start := range l.starts() {
		if info, err := os.Stat(l.segment(start)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Read returns what is kept of the stream from an offset on, up to any gap, and the offset at which that starts.
func (l Log) Read(from int64) (data []byte, start int64) { return l.part(from, math.MaxInt32) }

// Whole returns all that is kept of the stream from an offset on, with a line in place of any gap.
func (l Log) Whole(from int64) string {
	var all strings.Builder
	// The end is fixed first, so that a writer cannot keep this going.
	for end := l.End(); from < end; {
		data, start := l.Read(from)
		if len(data) == 0 {
			break
		}
		if start > from {
			if all.Len() > 0 {
				all.WriteByte('\n')
			}
			all.WriteString(protocol.LeftOut(start - from))
		}
		all.Write(data)
		from = start + int64(len(data))
	}
	return all.String()
}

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
	data, start = fromWholeCharacter(data, start)
	return protocol.LeftOut(start-from) + string(data)
}

// fromWholeCharacter drops what is left of a character that was cut, from data that starts at an offset.
func fromWholeCharacter(data []byte, start int64) ([]byte, int64) {
	for i := 1; i < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); i++ {
		data, start = data[1:], start+1
	}
	return data, start
}

// Remove deletes the log.
func (l Log) Remove() error {
	for _, start := range l.starts() {
		if err := os.Remove(l.segment(start)); err != nil {
			return err
		}
	}
	return nil
}

// part returns at most size bytes of what is kept of the stream from an offset on, up to any gap, and
// the offset at which they start.
func (l Log) part(from int64, size int) (data []byte, start int64) {
	start = from
	for _, at := range l.starts() {
		if at+segmentSize <= from || len(data) == size {
			continue
		}
		if len(data) > 0 && at > start+int64(len(data)) {
			break
		}
		file, err := os.Open(l.segment(at))
		if err != nil {
			continue // the writer has just dropped it
		}
		if len(data) == 0 {
			start = max(from, at)
		}
		more, _ := io.ReadAll(io.NewSectionReader(file, max(from-at, 0), int64(size-len(data)))) // what cannot be read is left out
		data = append(data, more...)
		file.Close()
	}
	return data, start
}

// GapAt reports whether the bytes from an offset on have been dropped, and later ones are kept.
func (l Log) GapAt(offset int64) bool {
	_, start := l.part(offset, 1)
	return start > offset
}

// Text is part in whole characters, for a reader that has come as far as seen and wants to go on at
// from. It says so if that leaves anything out, and returns how far the reader has then come.
func (l Log) Text(seen, from int64, size int) (text string, next int64) {
	data, start := l.part(from, size)
	if end := start + int64(len(data)); len(data) > 0 && !utf8.FullRune(data) && l.GapAt(end) {
		data, start = l.part(end, size) // the rest of that character is gone
	}
	if start > seen {
		data, start = fromWholeCharacter(data, start)
		text = protocol.LeftOut(start - seen)
	}
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				data = data[:i]
			}
			break
		}
	}
	return text + string(data), start + int64(len(data))
}
