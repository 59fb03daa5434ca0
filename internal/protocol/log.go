package protocol

import (
	"fmt"
	"strings"
)

// The names of a run's two streams of output.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

const (
	// LogEnd is how much a log keeps of each end of a stream. A stream of up to twice this is kept whole.
	LogEnd = 8 << 20
	// MaxLog bounds the log of one stream. A node drops the middle a MiB at a time, so it may keep a little more than two ends.
	MaxLog = 2*LogEnd + 2<<20
)

const leftOutWords = " earlier bytes left out]"

// LeftOut returns the line that stands for output that is not shown.
func LeftOut(bytes int64) string { return fmt.Sprintf("[%d%s\n", bytes, leftOutWords) }

// IsCut reports whether the start of either stream is left out.
func (o Output) IsCut() bool {
	isCut := func(text string) bool {
		first, _, _ := strings.Cut(text, "\n")
		return strings.HasPrefix(first, "[") && strings.HasSuffix(first, leftOutWords)
	}
	return isCut(o.Stdout) || isCut(o.Stderr)
}

// KeepsLog reports whether the server keeps the log of an attempt that ended so, and of which the record has out.
func (e Ended) KeepsLog(out Output) bool {
	return !e.Succeeded() && e.Outcome != Suspended && out.IsCut()
}
