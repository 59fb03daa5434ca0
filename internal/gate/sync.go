package gate

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"ocx/internal/client"
	"ocx/internal/fossil/xfer"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const syncType = xfer.TypeCompressed // also the start of the other types

// maxSyncs bounds the rounds under way, since each reply is held whole until its caller has read it.
const maxSyncs = 4

func isSync(r *http.Request, path string) bool {
	return r.Method == http.MethodPost && strings.HasPrefix(r.Header.Get("Content-Type"), syncType) &&
		(path == "" || path == "/" || path == "/xfer")
}

type syncReply struct {
	body        []byte
	contentType string
}

// sync passes one round of Fossil's sync, unread, to the server's write door.
func (g *Gate) sync(w http.ResponseWriter, r *http.Request) {
	defer g.syncs.take(r)()
	reply, err := g.exchange(w, r)
	if err != nil {
		reply = syncReply{errorCard(err), xfer.TypeUncompressed}
	}
	w.Header().Set("Content-Type", reply.contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(reply.body))) // Fossil reads no reply without it
	_, _ = io.Copy(flusher{w, bodyWait}, bytes.NewReader(reply.body))
}

// exchange returns the server's reply to a round. Unlike a tool's call, a round is safe to repeat even if
// it has arrived, since an artifact is stored once. So it outlasts a server that dies while it answers.
func (g *Gate) exchange(w http.ResponseWriter, r *http.Request) (reply syncReply, err error) {
	if r.ContentLength > protocol.MaxSync {
		discardBody(w, r)
		return reply, tool.Errorf(tool.Invalid, "%s", protocol.FileLimit())
	}
	err = g.withBody(w, r, protocol.MaxSync, func(round []byte) error {
		serverIsAway := func(err error) bool { return tool.KindOf(err) == tool.Unavailable }
		return keepTrying(r.Context(), g.syncWait, serverIsAway, func() (err error) {
			reply, err = g.sendRound(r, round)
			return err
		})
	})
	return reply, err
}

func (g *Gate) sendRound(r *http.Request, round []byte) (syncReply, error) {
	server := g.config.Server
	wrapped := client.WrapSyncType(r.Header.Get("Content-Type"))
	response, err := server.Do(r.Context(), http.MethodPost, toolPath+client.NodeRoute("sync"), wrapped, bytes.NewReader(round))
	if err != nil {
		return syncReply{}, err
	}
	defer response.Body.Close()
	contentType := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(contentType, syncType) {
		answer, err := server.ReadAnswer(response, nil)
		if err != nil {
			return syncReply{}, err
		}
		if !answer.OK {
			return syncReply{}, answer.Err()
		}
		return syncReply{}, fmt.Errorf("the server answered a sync with %q", contentType)
	}
	body, err := readUpTo(response.Body, response.ContentLength, protocol.MaxSync+1)
	switch {
	case err != nil:
		return syncReply{}, tool.Errorf(tool.Unavailable, "the server's reply broke off: %w", err)
	case len(body) > protocol.MaxSync:
		return syncReply{}, fmt.Errorf("the server's reply is larger than the gate's limit of %d MiB", protocol.MaxSync>>20)
	}
	return syncReply{body, contentType}, nil
}

// errorCard is a sync reply that makes Fossil print err and stop.
func errorCard(err error) []byte {
	words := err.Error()
	if fix := tool.FixOf(err); fix != "" {
		words += "; " + fix
	}
	return xfer.Encode([]xfer.Card{xfer.Error(protocol.Printable(words))})
}
