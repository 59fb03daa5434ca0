package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"ocx/internal/api"
	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// maxNodeCall leaves room for a reply of a post's size with every byte escaped.
const maxNodeCall = 7 * protocol.MaxPost

func (s *Server) routeNodes() {
	route(s, "work", s.record.Work)
	route(s, "claim", s.record.Claim)
	route(s, "begin", s.record.Begin)
	route(s, "limits", s.record.Limits)
	route(s, "orders", s.record.Orders)
	route(s, "feed", s.record.Feed)
	route(s, "recap", s.record.Recap)
	route(s, "screen", s.record.Screen)
	route(s, "allowance", s.record.Allowance)
	route(s, "report", s.record.Report)
	route(s, "missing", s.missing)
	route(s, "progress", func(ctx context.Context, node string, p protocol.Progress) (struct{}, error) {
		return struct{}{}, s.record.Progress(ctx, node, p)
	})
	s.mux.HandleFunc("POST "+Path+"/"+client.NodeRoute("sync"), s.sync)
	s.mux.HandleFunc("POST "+Path+"/"+client.NodeRoute("share"), s.share)
	s.mux.HandleFunc("POST "+Path+"/"+client.NodeRoute("log"), s.keepLog)
	s.mux.HandleFunc(Path+"/node/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, "node", tool.Errorf(tool.Setup, "this server speaks version %d of the nodes' calls, and has no %s %s",
			protocol.NodeVersion, r.Method, r.URL.Path).WithFix("run the same release of OCX on the node and the server"))
	})
}

// route serves one of the calls that a node makes.
func route[In, Out any](s *Server, name string, answer func(ctx context.Context, node string, in In) (Out, error)) {
	serve := func(w *heldReply, r *http.Request) (out Out, err error) {
		node, err := s.admitNode(r)
		if err != nil {
			return out, err
		}
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w.ResponseWriter, r.Body, maxNodeCall)).Decode(&in); err != nil {
			// A body cut short by a broken link must not look like a report that can never be taken.
			return out, tool.Errorf(tool.Unavailable, "reading the call: %w", err)
		}
		if _, underFossil := extensionOf(r); underFossil {
			return answer(r.Context(), node, in) // Fossil passes nothing on before its CGI has ended.
		}
		if out, err = answer(record.Holding(r.Context(), w.beat), node, in); err == nil && w.begun {
			_, err = s.admitNode(r) // Its login may have been taken away meanwhile.
		}
		return out, err
	}
	s.mux.HandleFunc("POST "+Path+"/"+client.NodeRoute(name), func(w http.ResponseWriter, r *http.Request) {
		reply := &heldReply{ResponseWriter: w}
		if out, err := serve(reply, r); err != nil {
			s.fail(reply, r, name, err)
		} else {
			api.WriteResult(reply, name, out)
		}
	})
}

// A heldReply can send spaces ahead of its JSON. That settles its status as 200, but a node reads only the JSON.
type heldReply struct {
	http.ResponseWriter
	begun bool
}

func (w *heldReply) beat() error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	w.begun = true
	_, err := io.WriteString(w, " ")
	control := http.NewResponseController(w.ResponseWriter)
	return errors.Join(err, control.Flush(), control.SetWriteDeadline(time.Time{}))
}

func (w *heldReply) WriteHeader(status int) {
	if !w.begun {
		w.ResponseWriter.WriteHeader(status)
	}
}

// admitNode returns the login of the node that a request comes from.
func (s *Server) admitNode(r *http.Request) (string, error) {
	caller, err := s.admit(r)
	if err == nil && (!caller.Has("N") || caller.Login == "") {
		err = tool.Errorf(tool.Refused, "%q is no node: it lacks the letter N", caller.Login).
			WithFix("fossil user capabilities LOGIN goC4wN -R REPOSITORY")
	}
	return caller.Login, err
}

func (s *Server) missing(ctx context.Context, _ string, in protocol.Hashes) (missing protocol.Hashes, err error) {
	for _, hash := range in.Hashes {
		if has, err := s.record.Repo.Has(ctx, hash); err != nil {
			return missing, err
		} else if !has {
			missing.Hashes = append(missing.Hashes, hash)
		}
	}
	return missing, nil
}
