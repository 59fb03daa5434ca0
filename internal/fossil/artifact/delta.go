package artifact

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

var errDelta = errors.New("the delta is malformed, or was made for another source")

// ApplyDelta returns the content that a Fossil delta makes of source, if that is at most limit bytes.
//
// A delta is the size of its result and a newline, then commands: "N@OFFSET," copies from the source,
// "N:" inserts the bytes that follow, and "SUM;" ends it.
func ApplyDelta(source, delta []byte, limit int) ([]byte, error) {
	size, op, delta := deltaNumber(delta)
	if op != '\n' {
		return nil, errDelta
	}
	if size > int64(limit) {
		return nil, fmt.Errorf("the delta makes %d bytes, and the limit is %d", size, limit)
	}
	// The stated size is only a claim, so reserve no more than the input makes likely.
	out := make([]byte, 0, min(size, int64(len(source)+len(delta))))
	for {
		var n, offset int64
		n, op, delta = deltaNumber(delta)
		room := size - int64(len(out))
		switch {
		case op == '@' && n <= room:
			offset, op, delta = deltaNumber(delta)
			if op != ',' || offset+n > int64(len(source)) {
				return nil, errDelta
			}
			out = append(out, source[offset:offset+n]...)
		case op == ':' && n <= room && n <= int64(len(delta)):
			out, delta = append(out, delta[:n]...), delta[n:]
		case op == ';' && room == 0 && len(delta) == 0 && n == int64(deltaSum(out)):
			return out, nil
		default:
			return nil, errDelta
		}
	}
}

// DeltaSize returns the size that a delta says it makes.
func DeltaSize(delta []byte) int64 {
	size, _, _ := deltaNumber(delta)
	return size
}

// deltaNumber reads a 32-bit number in base 64 and the byte after it, which is 0 on failure.
func deltaNumber(delta []byte) (n int64, op byte, rest []byte) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz~"
	for i, c := range delta {
		digit := strings.IndexByte(digits, c)
		if digit < 0 && i > 0 {
			return n, c, delta[i+1:]
		}
		if n = n<<6 + int64(digit); digit < 0 || n > math.MaxUint32 {
			break
		}
	}
	return 0, 0, nil
}

// deltaSum adds up content as big-endian words, the last padded with zeros.
func deltaSum(content []byte) (sum uint32) {
	for ; len(content) >= 4; content = content[4:] {
		sum += binary.BigEndian.Uint32(content)
	}
	var last [4]byte
	copy(last[:], content)
	return sum + binary.BigEndian.Uint32(last[:])
}
