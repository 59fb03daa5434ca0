package server

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"

	"ocx/internal/client"
	"ocx/internal/fossil/xfer"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/runsync"
	"ocx/internal/throttle"
	"ocx/internal/tool"
)

// sync answers a run's Fossil, which shows an error only if it comes as a card.
func (s *Server) sync(w http.ResponseWriter, r *http.Request) {
	turn := s.record.LargeTurn()
	defer turn.End()
	reply, err := s.answerSync(w, r, turn)
	turn.End() // A slow reader of the reply must not keep it.
	if errors.Is(err, throttle.ErrBusy) {
		busy(w, r, err) // The gate tries again.
		return
	}
	if err != nil {
		reply = runsync.Stop("OCX: " + err.Error())
	}
	defer reply.Close()
	w.Header().Set("Content-Type", xfer.TypeUncompressed)
	w.Header().Set("Content-Length", strconv.FormatInt(reply.Size(), 10))
	_ = reply.Send(w) // A client that has gone will sync again.
}

func (s *Server) answerSync(w http.ResponseWriter, r *http.Request, turn *record.LargeTurn) (runsync.Reply, error) {
	caller, err := s.admit(r)
	if err != nil {
		return runsync.Reply{}, err
	}
	limit := protocol.MaxSync
	if caller.Run == "" {
		if caller.Login != "" {
			return runsync.Reply{}, tool.Errorf(tool.Refused, "this route is for runs; sync with %s", baseURL(r))
		}
		limit = protocol.MaxPost // Nobody can only read.
	}
	sender, err := s.record.Sender(r.Context(), caller)
	if err != nil {
		return runsync.Reply{}, err
	}
	cards, err := readCards(w, r, limit, turn)
	if err != nil {
		return runsync.Reply{}, err
	}
	return runsync.Answer(r.Context(), s.record, sender, cards, turn)
}

// readCards reads a sync request. A large one is inflated as it comes, so that it is in memory only once.
func readCards(w http.ResponseWriter, r *http.Request, limit int, turn *record.LargeTurn) ([]xfer.Card, error) {
	contentType := client.UnwrapSyncType(r.Header.Get("Content-Type"))
	body := bufio.NewReader(http.MaxBytesReader(w, r.Body, int64(limit)))
	size := r.ContentLength
	if xfer.IsCompressed(contentType) {
		start, _ := body.Peek(xfer.SizeBytes) // Reading meets any error again.
		size = max(size, xfer.StatedSize(start))
	}
	if size > int64(limit) {
		_, _ = io.Copy(io.Discard, body) // Most callers send all before they listen.
		if limit == protocol.MaxSync {
			return nil, tool.Errorf(tool.Invalid, "%s", protocol.FileLimit())
		}
		return nil, tool.Errorf(tool.Invalid, "a request is limited to %s", protocol.Size(limit))
	}
	if size < 0 {
		size = int64(limit)
	}
	if err := turn.Add(r.Context(), size); err != nil {
		return nil, err
	}
	if size > largeBody && xfer.IsCompressed(contentType) {
		plain, err := xfer.InflateFrom(body, limit)
		if err != nil {
			return nil, tool.Errorf(tool.Invalid, "reading a sync message: %w", err)
		}
		return xfer.Decode(plain, xfer.TypeUncompressed, limit)
	}
	whole, err := io.ReadAll(body)
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "a request is limited to %s: %w", protocol.Size(limit), err)
	}
	return xfer.Decode(whole, contentType, limit)
}
