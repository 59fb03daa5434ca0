package gate

import (
	"bytes"
	"cmp"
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

// sync passes one round of Fossil's sync, unread, to the server's write door.
func (g *Gate) sync(w http.ResponseWriter, r *http.Request) {
	defer g.syncs.take(r)()
	reply, contentType, err := g.exchange(w, r)
	if err != nil {
		reply, contentType = errorCard(err), xfer.TypeUncompressed
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(reply))) // Fossil reads no reply without it
	_, _ = io.Copy(flusher{w, bodyWait}, bytes.NewReader(reply))
}

func (g *Gate) exchange(w http.ResponseWriter, r *http.Request) (reply []byte, contentType string, err error) {
	r.Header.Set("Content-Type", client.WrapSyncType(r.Header.Get("Content-Type")))
	response, err := g.toServer(w, r, toolPath+client.NodeRoute("sync"), protocol.MaxSync)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	contentType = response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(contentType, syncType) {
		answer, err := g.config.Server.ReadAnswer(response, nil)
		return nil, "", cmp.Or(err, answer.Err(), fmt.Errorf("the server answered a sync with %q", contentType))
	}
	reply, err = io.ReadAll(io.LimitReader(response.Body, protocol.MaxSync+1))
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("the server's reply broke off: %w", err)
	case len(reply) > protocol.MaxSync:
		return nil, "", fmt.Errorf("the server's reply is larger than the gate's limit of %d MiB", protocol.MaxSync>>20)
	}
	return reply, contentType, nil
}

// errorCard is a sync reply that makes Fossil print err and stop.
func errorCard(err error) []byte {
	words := err.Error()
	if fix := tool.FixOf(err); fix != "" {
		words += "; " + fix
	}
	return xfer.Encode([]xfer.Card{xfer.Error(protocol.Printable(words))})
}
