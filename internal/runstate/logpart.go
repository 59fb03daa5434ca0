package runstate

import (
	"io"
	"os"
	"unicode/utf8"
)

// part returns at most size bytes of what is kept of the stream from an offset on, and the offset at
// which they start.
func (l Log) part(from int64, size int) (data []byte, start int64) {
	start = from
	for _, at := range l.starts() {
		if at+segmentSize <= from || len(data) == size {
			continue
		}
		file, err := os.Open(l.segment(at))
		if err != nil {
			continue // the writer has just dropped it
		}
		if at > start+int64(len(data)) {
			data, start = nil, at
		}
		more, _ := io.ReadAll(io.NewSectionReader(file, max(from-at, 0), int64(size-len(data)))) // what cannot be read is left out
		data = append(data, more...)
		file.Close()
	}
	return data, start
}

// Text is part in whole characters, for a reader that has come as far as seen and wants to go on at
// from. It says so if that leaves anything out, and returns how far the reader has then come.
func (l Log) Text(seen, from int64, size int) (text string, next int64) {
	data, start := l.part(from, size)
	for i := 1; start > seen && i < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); i++ {
		data, start = data[1:], start+1
	}
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				data = data[:i]
			}
			break
		}
	}
	if start > seen {
		text = LeftOut(start - seen)
	}
	return text + string(data), start + int64(len(data))
}
