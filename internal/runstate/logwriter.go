package runstate

import "os"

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
			if middle := start - keptEnd - segmentSize; middle >= keptEnd {
				_ = os.Remove(w.log.segment(middle)) // an earlier writer may have dropped it
			}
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
