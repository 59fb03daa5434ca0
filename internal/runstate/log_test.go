package runstate

import (
	"bytes"
	"io"
	"testing"
)

func write(t *testing.T, log Log, data []byte) {
	t.Helper()
	w := log.Writer()
	_, err := io.Copy(w, bytes.NewReader(data))
	must(t, err)
	must(t, w.Close())
}

func TestLogKeepsItsNewestPart(t *testing.T) {
	log := Folder(t.TempDir()).Stdout()
	var all []byte
	for _, size := range []int{10, segmentSize - 10, 1, 3*segmentSize + 5} {
		piece := make([]byte, size)
		for i := range piece {
			piece[i] = byte((len(all) + i) % 251)
		}
		write(t, log, piece)
		all = append(all, piece...)
		for _, from := range []int{0, len(all) / 2, len(all) - 1, len(all)} {
			data, start := log.Read(int64(from))
			if !bytes.Equal(data, all[start:]) || start < int64(from) || len(data) < min(len(all)-from, segmentSize) || len(data) > 2*segmentSize {
				t.Errorf("of %d bytes, Read(%d) gave %d from %d", len(all), from, len(data), start)
			}
		}
		if end := log.End(); end != int64(len(all)) {
			t.Errorf("End is %d, want %d", end, len(all))
		}
	}
}

func TestTail(t *testing.T) {
	log := Folder(t.TempDir()).Stderr()
	write(t, log, []byte("old|a€b"))
	for _, c := range []struct {
		from int64
		size int
		want string
	}{
		{4, 100, "a€b"},
		{4, 5, "a€b"},
		{4, 4, "[1 earlier bytes left out]\n€b"},
		{4, 3, "[4 earlier bytes left out]\nb"},
		{4, 0, ""},
		{9, 100, ""},
	} {
		if got := log.Tail(c.from, c.size); got != c.want {
			t.Errorf("Tail(%d, %d) = %q, want %q", c.from, c.size, got, c.want)
		}
	}
}
