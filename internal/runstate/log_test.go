package runstate

import (
	"bytes"
	"io"
	"testing"

	"ocx/internal/protocol"
)

func write(t *testing.T, log Log, data []byte) {
	t.Helper()
	w := log.Writer()
	_, err := io.Copy(w, bytes.NewReader(data))
	must(t, err)
	must(t, w.Close())
}

func TestLogKeepsBothItsEnds(t *testing.T) {
	log := Folder(t.TempDir()).Stdout()
	var all []byte
	grow := func(size int) {
		piece := make([]byte, size)
		for i := range piece {
			piece[i] = byte((len(all) + i) % 251)
		}
		write(t, log, piece)
		all = append(all, piece...)
		if end := log.End(); end != int64(len(all)) {
			t.Errorf("End is %d, want %d", end, len(all))
		}
	}
	for _, size := range []int{10, segmentSize - 10, 1, 2*keptEnd - segmentSize - 1} {
		grow(size)
		for _, from := range []int{0, len(all) / 2, len(all) - 1, len(all)} {
			if data, start := log.Read(int64(from)); !bytes.Equal(data, all[from:]) || start != int64(from) {
				t.Errorf("of %d bytes, Read(%d) gave %d from %d", len(all), from, len(data), start)
			}
		}
	}
	const gap = 3 * segmentSize
	grow(gap + 5)
	if want := string(all[7:keptEnd]) + "\n" + protocol.LeftOut(gap) + string(all[keptEnd+gap:]); log.Whole(7) != want {
		t.Errorf("Whole gave %d bytes, want %d", len(log.Whole(7)), len(want))
	}
	if size := log.Size(); size != int64(len(all)-gap) {
		t.Errorf("Size is %d, want %d", size, len(all)-gap)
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
