package fossil

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
)

// A Blob is content with its name.
type Blob struct {
	Hash    string
	Content []byte
}

// Push is [Repo.PushNamed] for content that is named by [artifact.Hash].
func (r *Repo) Push(ctx context.Context, login string, artifacts [][]byte) error {
	blobs := make([]Blob, len(artifacts))
	for i, content := range artifacts {
		blobs[i] = Blob{artifact.Hash(content), content}
	}
	return r.push(ctx, login, blobs)
}

// PushNamed stores blobs under one receipt, with login as their sender. It asks nothing of the
// login's letters and holds nothing for a moderator: the caller is the whole check. A blob that is
// already there keeps its first sender, so a retry is harmless. After an error, some may be stored.
func (r *Repo) PushNamed(ctx context.Context, login string, blobs []Blob) error {
	for _, b := range blobs {
		if !artifact.Matches(b.Hash, b.Content) {
			return about("artifact", b.Hash, errors.New("the content does not match the hash"))
		}
	}
	return r.push(ctx, login, blobs)
}

func (r *Repo) push(ctx context.Context, login string, blobs []Blob) error {
	var cards []xfer.Card
	for _, b := range blobs {
		cards = append(cards, xfer.File(b.Hash, b.Content))
	}
	if err := r.pushCards(ctx, login, cards); err != nil {
		return err
	}
	for _, b := range blobs {
		stored, err := r.Has(ctx, b.Hash)
		if err == nil && !stored {
			err = errors.New("the repository did not store it; it may be shunned")
		}
		if err != nil {
			return about("artifact", b.Hash, err)
		}
	}
	return nil
}

// pushCards sends cards with every right, as login.
func (r *Repo) pushCards(ctx context.Context, login string, cards []xfer.Card) error {
	// The first argument is the sender's server code, which Fossil ignores.
	cards = append([]xfer.Card{{Name: "push", Args: []string{r.projectCode, r.projectCode}}}, cards...)
	body, err := syncReply(r.askToPush(ctx, login, cards))
	if err != nil {
		return err
	}
	reply, err := xfer.Decode(body, xfer.TypeDebug, len(body))
	if err != nil {
		return err
	}
	for _, c := range reply {
		if c.Name == "error" {
			return cmp.Or(r.checkLocalauth(ctx), fmt.Errorf("the repository refused a push by %s: %s", login, c.Text()))
		}
	}
	return nil
}

// Pull sends cards as login, with the rights that login has, and returns the reply as plain text.
// Fossil's refusals are cards of that reply. If login may push, so may the cards: the caller picks them.
// Without a "pragma client-version" card, Fossil sends nothing that is named by SHA3.
func (r *Repo) Pull(ctx context.Context, login string, cards []xfer.Card) ([]byte, error) {
	answer, err := r.OpenPull(ctx, login, cards)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer.Body)
}

// OpenPull is [Repo.Pull] for a reply that may be large.
func (r *Repo) OpenPull(ctx context.Context, login string, cards []xfer.Card) (*Answer, error) {
	if err := r.pulls.Take(ctx); err != nil {
		return nil, err
	}
	defer r.pulls.Leave()
	request, err := r.syncRequest(ctx, login, cards)
	if err != nil {
		return nil, err
	}
	answer, err := r.request(ctx, http.MethodPost, func() io.Reader { return bytes.NewReader(request) }, syncOptions())
	if err != nil {
		return nil, err
	}
	if head := (reply{status: answer.status, header: answer.header}); !head.isSync() {
		defer answer.Close()
		head.body, err = io.ReadAll(answer.Body)
		_, err = syncReply(head, err)
		return nil, err
	}
	return answer, nil
}

// requestTimeout is the time that Fossil's own server allows a request.
const requestTimeout = 10 * time.Minute

// syncRequest returns the HTTP request for one round of the sync protocol.
func (r *Repo) syncRequest(ctx context.Context, login string, cards []xfer.Card) ([]byte, error) {
	// With --localauth, Fossil would record a push by one of these as the setup user's.
	if isCategory(login) {
		return nil, errCategory(login)
	}
	secret, err := value[string](ctx, r.read, `SELECT coalesce(pw, '') FROM user WHERE login = ? AND login != ''`, login)
	if err == nil && secret == "" {
		err = errors.New("a user needs a password to sync; set one")
	}
	if err != nil {
		return nil, about("user", login, err)
	}
	body := xfer.Sign(login, secret, xfer.Encode(cards))
	head := fmt.Sprintf("POST /xfer HTTP/1.0\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n", xfer.TypeDebug, len(body))
	return append([]byte(head), body...), nil
}

// With --in, Fossil starts no background process for mail and hooks.
func syncOptions() []string { return []string{"--ipaddr", "127.0.0.1", "--in", "/dev/stdin"} }

func syncReply(rep reply, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if !rep.isSync() {
		return nil, fmt.Errorf("fossil http answered a sync with status %d: %.300q", rep.status, rep.body)
	}
	return rep.body, nil
}

// A reply is Fossil's whole answer to a push, which is small.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r reply) isSync() bool {
	return r.status == http.StatusOK && strings.HasPrefix(r.header.Get("Content-Type"), xfer.TypeCompressed)
}

func readReply(out *bufio.Reader) (reply, error) {
	response, err := http.ReadResponse(out, &http.Request{Method: http.MethodPost})
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return reply{}, fmt.Errorf("reading the reply of fossil http: %w", err)
	}
	return reply{response.StatusCode, response.Header, body}, nil
}
