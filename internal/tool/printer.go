package tool

import "bytes"

// maxLine bounds what a Printer holds back while it waits for the end of a line.
const maxLine = 64 << 10

// A Printer passes what is written to it to [Call.Print], in whole lines.
type Printer struct {
	Call *Call
	held []byte
}

// Write implements io.Writer.
func (p *Printer) Write(data []byte) (int, error) {
	p.held = append(p.held, data...)
	if end := bytes.LastIndexByte(p.held, '\n') + 1; end > 0 {
		p.Call.Print(string(p.held[:end]))
		p.held = p.held[end:]
	}
	if len(p.held) > maxLine {
		p.Flush()
	}
	return len(data), nil
}

// Flush prints a line that has no end.
func (p *Printer) Flush() {
	if len(p.held) > 0 {
		p.Call.Print(string(p.held))
		p.held = nil
	}
}
