package xfer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/zlib" // inflates twice as fast as the standard one
)

// Compress packs data as Fossil does, on the wire and on disk: its size in four bytes, then zlib.
func Compress(data []byte) []byte {
	var b bytes.Buffer
	_ = CompressTo(&b, bytes.NewReader(data), int64(len(data))) // Neither end can fail.
	return b.Bytes()
}

// CompressTo is [Compress] for the next size bytes of a stream.
func CompressTo(to io.Writer, data io.Reader, size int64) error {
	if _, err := to.Write(binary.BigEndian.AppendUint32(nil, uint32(size))); err != nil {
		return err
	}
	w := zlib.NewWriter(to)
	if _, err := io.CopyN(w, data, size); err != nil {
		return err
	}
	return w.Close()
}

// SizeBytes is how many bytes of packed data state its size.
const SizeBytes = 4

// StatedSize returns the size to which packed data says that it inflates, or 0 if it is too short to say.
func StatedSize(packed []byte) int64 {
	if len(packed) < SizeBytes {
		return 0
	}
	return int64(binary.BigEndian.Uint32(packed))
}

// IsCompressed reports whether a body of that content type is packed.
func IsCompressed(contentType string) bool {
	return strings.HasPrefix(contentType, TypeCompressed) && !strings.HasPrefix(contentType, TypeCompressed+"-")
}

// Inflate undoes [Compress], if the result is at most limit bytes.
func Inflate(packed []byte, limit int) ([]byte, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	if len(packed) < SizeBytes {
		return nil, errors.New("the compressed data is cut short")
	}
	size := StatedSize(packed)
	if size > int64(limit) {
		return nil, fmt.Errorf("the data inflates to %d bytes, and the limit is %d", size, limit)
	}
	// The stated size is only a claim, so reserve no more than the input makes likely.
	data := bytes.NewBuffer(make([]byte, 0, min(size, likelyRatio*int64(len(packed)))+bytes.MinRead))
	if err := inflateTo(data, packed[SizeBytes:], size+1); err != nil {
		return nil, err
	}
	if int64(data.Len()) != size {
		return nil, fmt.Errorf("the data does not inflate to the %d bytes that it states", size)
	}
	return data.Bytes(), nil
}

// InflateFrom is [Inflate] for data that is too large to hold twice. It reserves the stated size at once,
// so the caller must be ready for limit bytes.
func InflateFrom(packed io.Reader, limit int) ([]byte, error) {
	var stated [SizeBytes]byte
	if _, err := io.ReadFull(packed, stated[:]); err != nil {
		return nil, errors.New("the compressed data is cut short")
	}
	size := StatedSize(stated[:])
	if size > int64(limit) {
		return nil, fmt.Errorf("the data inflates to %d bytes, and the limit is %d", size, limit)
	}
	r, err := zlib.NewReader(bufio.NewReaderSize(packed, 64<<10))
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, fmt.Errorf("the data does not inflate to the %d bytes that it states: %w", size, err)
	}
	// Reading on to the end checks zlib's sum.
	more, err := io.CopyN(io.Discard, r, 1)
	if more > 0 {
		return nil, fmt.Errorf("the data does not inflate to the %d bytes that it states", size)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data, nil
}

// likelyRatio is more than zlib makes of most text.
const likelyRatio = 8

// inflaters keeps zlib's readers, since making one costs as much as inflating a small file.
var inflaters sync.Pool

func inflateTo(data *bytes.Buffer, stream []byte, most int64) (err error) {
	from := bytes.NewReader(stream)
	defer from.Reset(nil) // A reader that is kept must not keep the stream.
	r, kept := inflaters.Get().(io.Reader)
	if kept {
		err = r.(zlib.Resetter).Reset(from, nil)
	} else {
		r, err = zlib.NewReader(from)
	}
	if err != nil {
		return err
	}
	defer inflaters.Put(r)
	_, err = data.ReadFrom(io.LimitReader(r, most))
	return err
}
