package fossil

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"ocx/internal/fossil/xfer"
	"ocx/internal/throttle"
)

const (
	// maxBody bounds a request's body, which Fossil holds in memory, before and after it is inflated.
	maxBody = 512 << 20
	// maxUnstated bounds a body whose length is not stated, since that is known to be too large only
	// once it has been read. Fossil and browsers state theirs.
	maxUnstated = 16 << 20
	// maxLine is the longest line of a request that Fossil reads whole. It would take the rest of a
	// longer one for another header.
	maxLine = 1990
)

// WebOptions says how to serve a repository.
type WebOptions struct {
	ExtRoot string // a folder of CGI programs and files to serve under /ext
	HTTPS   bool   // clients use HTTPS, although a proxy in front hands us plain HTTP

	MaxFile     int64  // the largest file that a push may hold, or 0 for any
	OverMaxFile string // what a client is told of a larger one
}

// Handler serves Fossil's own pages and its sync protocol, with one process for each request. Fossil
// decides who the caller is and what the caller may do.
func (r *Repo) Handler(opts WebOptions) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answer, err := r.serve(w, req, opts)
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, refused.text, refused.status)
			return
		}
		if errors.Is(err, errOverLimit) {
			card := xfer.Encode([]xfer.Card{xfer.Error(opts.OverMaxFile)})
			w.Header().Set("Content-Type", xfer.TypeUncompressed)
			w.Header().Set("Content-Length", strconv.Itoa(len(card)))
			_, _ = w.Write(card) // fails only if the client has left
			return
		}
		if errors.Is(err, throttle.ErrBusy) {
			w.Header().Set("Retry-After", "10")
			http.Error(w, "The server is busy; try again in a moment.", http.StatusServiceUnavailable)
			return
		}
		if err != nil {
			if req.Context().Err() == nil {
				slog.Error("Fossil gave no answer", "path", req.URL.Path, "error", err)
			}
			http.Error(w, "Fossil gave no answer; the server's log says why.", http.StatusBadGateway)
			return
		}
		defer answer.Close()
		answer.header.Del("Connection")
		maps.Copy(w.Header(), answer.header)
		w.WriteHeader(answer.status)
		_ = answer.Send(w) // fails only if the client has left
	})
}

// A refusal is an error to tell the client.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func (r *Repo) serve(w http.ResponseWriter, req *http.Request, opts WebOptions) (*Answer, error) {
	if req.Method != http.MethodGet && req.Method != http.MethodHead && req.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, HEAD, POST")
		return nil, refusal{http.StatusMethodNotAllowed, "Use GET, HEAD or POST."}
	}
	head, err := requestHead(req, opts.HTTPS || req.TLS != nil)
	if err != nil {
		return nil, err
	}
	body := r.newSpool()
	defer body.close()
	if err := readBody(w, req, body); err != nil {
		return nil, err
	}
	if req.Method == http.MethodPost {
		head += fmt.Sprintf("Content-Length: %d\r\n", body.size())
	}

	address := netip.IPv4Unspecified()
	if peer, err := netip.ParseAddrPort(req.RemoteAddr); err == nil {
		address = peer.Addr().Unmap().WithZone("")
	}
	// With --nodelay, Fossil sends mail and runs hooks if they are due, but leaves no process to wait for that.
	options := []string{"--nodelay", "--ipaddr", address.String()}
	if prefix := Prefix(req.Context()); prefix != "" {
		scheme := "http://"
		if opts.HTTPS || req.TLS != nil {
			scheme = "https://"
		}
		options = append(options, "--baseurl", scheme+req.Host+prefix)
	}
	if opts.ExtRoot != "" {
		root, err := filepath.Abs(opts.ExtRoot)
		if err != nil {
			return nil, err
		}
		options = append(options, "--extroot", root)
	}
	if err := r.storeLargeFilesOf(req.Context(), req, body, address.String(), opts.MaxFile); err != nil {
		return nil, err
	}
	if err := r.visitors.Take(req.Context()); err != nil {
		return nil, err
	}
	defer r.visitors.Leave()
	input := func() io.Reader { return io.MultiReader(strings.NewReader(head+"\r\n"), body.reader()) }
	answer, err := r.request(req.Context(), req.Method, input, options)
	if err != nil || req.Method != http.MethodPost {
		return answer, err
	}
	// What a push or a form has written must be on disk before its sender hears so.
	if err := r.SyncLog(); err != nil {
		answer.Close()
		return nil, err
	}
	return answer, nil
}

// readBody reads the whole body first: Fossil needs its length, and a slow client should hold no process.
func readBody(w http.ResponseWriter, req *http.Request, body *spool) error {
	tooLarge := refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("A request may hold at most %d MiB.", maxBody>>20)}
	if req.ContentLength > maxBody {
		return tooLarge
	}
	_, err := io.Copy(body, http.MaxBytesReader(w, req.Body, max(req.ContentLength, maxUnstated)))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusal{http.StatusLengthRequired, fmt.Sprintf("A request of more than %d MiB must state its Content-Length.", maxUnstated>>20)}
	}
	if err != nil {
		return refusal{http.StatusBadRequest, "The request's body was cut short."}
	}
	// Fossil would inflate up to 4 GiB, before it asks who sent them.
	if xfer.IsCompressed(req.Header.Get("Content-Type")) && xfer.StatedSize(body.head.Bytes()) > maxBody {
		return tooLarge
	}
	return nil
}

// passedHeaders leaves out those with which a client could claim another address or scheme.
var passedHeaders = [...]string{
	"Accept-Encoding", "Accept-Language", "Authorization", "Content-Type",
	"If-Modified-Since", "If-None-Match", "Referer", "User-Agent",
}

// requestHead writes the first line and the headers of the request that Fossil gets.
func requestHead(req *http.Request, https bool) (string, error) {
	lines := []string{
		req.Method + " " + strings.ReplaceAll(req.URL.RequestURI(), " ", "%20") + " HTTP/1.0",
		"Host: " + req.Host,
	}
	if len(lines[0]) > maxLine {
		return "", refusal{http.StatusRequestURITooLong, fmt.Sprintf("Fossil reads at most %d bytes of a request line.", maxLine)}
	}
	if https {
		lines = append(lines, "Https: on")
	}
	if cookies := cookieHeader(req); cookies != "" {
		lines = append(lines, "Cookie: "+cookies)
	}
	for _, name := range passedHeaders {
		if text := req.Header.Get(name); text != "" {
			lines = append(lines, name+": "+text)
		}
	}
	for _, line := range lines {
		if len(line) > maxLine {
			return "", refusal{http.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("Fossil reads at most %d bytes of a header.", maxLine)}
		}
		if strings.ContainsAny(line, "\r\n\x00") {
			return "", refusal{http.StatusBadRequest, "A header holds a line break or a NUL byte."}
		}
	}
	return strings.Join(lines, "\r\n") + "\r\n", nil
}

// cookieHeader joins the request's cookies. A browser also sends those of every other port of the
// host, so if they do not all fit on a line, it keeps Fossil's own: its pages' and its sync client's.
func cookieHeader(req *http.Request) string {
	all := strings.Join(req.Header.Values("Cookie"), "; ")
	if len("Cookie: ")+len(all) <= maxLine {
		return all
	}
	var own []string
	for _, c := range req.Cookies() {
		if strings.HasPrefix(c.Name, "fossil") || c.Name == "x-f-l-c" {
			own = append(own, c.Name+"="+c.Value)
		}
	}
	return strings.Join(own, "; ")
}
