package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Output reads what the server keeps of a run's output.
var Output = tool.Define(tool.Spec{
	Name: "output", Group: group, Needs: "2r",
	Doc: "Read what a run printed before it ended, a piece at a time. Of a run that failed and is no session, the server keeps " +
		"the whole log, up to 16 MiB of each stream; of any other, the ends that are on the record.",
}, output)

const (
	defaultPiece = 32 << 10
	// MaxPiece is the most that one call of [Output] gives.
	MaxPiece = 1 << 20
)

type outputInput struct {
	Run    string `json:"run" doc:"the run, by its hash or a prefix"`
	Stream string `json:"stream,omitempty" choices:"stdout,stderr" doc:"by default, stdout"`
	From   int    `json:"from,omitempty" doc:"the byte at which to start, such as the next of an earlier answer"`
	Bytes  int    `json:"bytes,omitempty" doc:"the most to give: by default 32768, and at most 1048576"`
}

// A Piece is a part of one stream of a run's output.
type Piece struct {
	Run    string `json:"run" doc:"the run's full hash"`
	Stream string `json:"stream"`
	Log    bool   `json:"log" doc:"whether this is of the log that the server keeps, and not of the end that is on the record"`
	Size   int    `json:"size" doc:"the bytes that the server has of the stream"`
	From   int    `json:"from"`
	Next   int    `json:"next,omitempty" doc:"where the next piece starts, unless this is the last"`
	Text   string `json:"text"`
}

func output(ctx context.Context, call *tool.Call, in outputInput) (Piece, error) {
	run, reader, err := readable(ctx, call, in.Run)
	if err != nil {
		return Piece{}, err
	}
	if in.From < 0 || in.Bytes < 0 || in.Bytes > MaxPiece {
		return Piece{}, tool.Errorf(tool.Invalid, "from must be 0 or more, and bytes from 1 to %d", MaxPiece)
	}
	if run.State.Ended == "" || run.State.Phase == protocol.Running {
		short := protocol.Short(run.Hash)
		return Piece{}, tool.Errorf(tool.Conflict, "run %s has not ended", short).WithFix("ocx logs %s --follow", short)
	}
	r := record.Of(call)
	piece := Piece{Run: run.Hash, Stream: cmp.Or(in.Stream, protocol.Stdout), From: in.From}
	limit := cmp.Or(in.Bytes, defaultPiece)
	if authority.MayReadLog(reader, run.Place.Ticket, run.Verdict) == nil {
		if err := piece.readLog(r, run, limit); !errors.Is(err, fs.ErrNotExist) {
			return piece, err
		}
	}
	words, _, err := r.Message(ctx, run.State.Ended)
	if err != nil {
		return piece, err
	}
	end := protocol.OutputIn(words).Stdout
	if piece.Stream == protocol.Stderr {
		end = protocol.OutputIn(words).Stderr
	}
	piece.Size = len(end)
	err = piece.read(strings.NewReader(end), limit)
	return piece, err
}

func (p *Piece) readLog(r *record.Record, run record.Run, limit int) error {
	file, err := r.OpenLog(run, p.Stream)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	p.Log = true
	p.Size = int(info.Size())
	return p.read(file, limit)
}

// read fills in Text and Next. It goes past the limit only to finish a character.
func (p *Piece) read(stream io.ReaderAt, limit int) error {
	if p.From >= p.Size {
		return nil
	}
	data, err := io.ReadAll(io.NewSectionReader(stream, int64(p.From), int64(limit+utf8.UTFMax-1)))
	if err != nil {
		return err
	}
	end := min(limit, len(data))
	for end < len(data) && !utf8.RuneStart(data[end]) {
		end++
	}
	p.Text = string(data[:end])
	if p.From+end < p.Size {
		p.Next = p.From + end
	}
	return nil
}

// Show puts the text on a page, with the command for what follows it.
func (p Piece) Show(page *tool.Page) {
	short := protocol.Short(p.Run)
	page.Text(p.Text)
	if p.Text == "" {
		page.Note("There is nothing here: the server has %d bytes of the %s of run %s.", p.Size, p.Stream, short)
	}
	if p.Next > 0 {
		page.Next(fmt.Sprintf("ocx output %s --stream %s --from %d", short, p.Stream, p.Next), "read on")
		page.Next("ocx logs "+short, "read it all")
	}
}
