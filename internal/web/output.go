package web

import (
	"strconv"

	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

// An outputView is a piece of one stream of a run's log.
type outputView struct {
	runs.Piece
	Head runHead
}

func (p *page) output(name string) (view, error) {
	in := args{"run": name, "bytes": runs.MaxPiece}
	if p.given.Get("stream") != "" {
		in["stream"] = p.given.Get("stream")
	}
	if p.given.Get("from") != "" {
		from, err := strconv.Atoi(p.given.Get("from"))
		if err != nil {
			return view{}, tool.Errorf(tool.Invalid, "from must be a whole number")
		}
		in["from"] = from
	}
	var v outputView
	if err := p.call("output", in, &v.Piece); err != nil {
		return view{}, err
	}
	if v.Size == 0 && in["stream"] == nil { // start at the stream that has something
		in["stream"] = protocol.Stderr
		if err := p.call("output", in, &v.Piece); err != nil {
			return view{}, err
		}
	}
	var err error
	v.Head, err = p.head(v.Run, "log")
	return view{Template: "output", Title: v.Head.Objective, Section: "status", Data: v}, err
}

// Earlier returns where the piece before this one starts.
func (v outputView) Earlier() int { return max(0, v.From-runs.MaxPiece) }

// Last returns where a piece that reaches the end starts.
func (v outputView) Last() int { return max(v.Next, v.Size-runs.MaxPiece) }
