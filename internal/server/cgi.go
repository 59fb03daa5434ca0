package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/cgi" //nolint:gosec // The flaw of that name was mended in Go 1.6.3.
	"strconv"
	"strings"
	"time"

	"ocx/internal/api"
	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// cgiPatience ends a call before Fossil gives up on it, which it does without ending us.
const cgiPatience = 9 * time.Minute

// An extension is what Fossil's /ext says of a request that it hands to a CGI.
type extension struct {
	login  string // whom Fossil signed in, by cookie or password; "" for nobody
	prefix string // the project's path on its host, such as /NAME in a list of repositories
	nonce  string // of the scripts of the page that Fossil will make of the answer
}

type extensionKey struct{}

// extensionOf returns what Fossil said of a request, if it came through Fossil.
func extensionOf(r *http.Request) (extension, bool) {
	ext, ok := r.Context().Value(extensionKey{}).(extension)
	return ext, ok
}

// ServeCGI answers the one request that Fossil's /ext describes in env.
func ServeCGI(ctx context.Context, env map[string]string, stdin io.Reader, stdout io.Writer, tools []*tool.Tool, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, cgiPatience)
	defer cancel()
	reply := newReply()
	// Fossil never closes the pipe, and passes on no body that has no type.
	length, err := strconv.ParseInt(env["CONTENT_LENGTH"], 10, 64)
	if err != nil || env["CONTENT_TYPE"] == "" {
		length = 0
	}
	body := io.LimitReader(stdin, length)
	err = admitToStaged(env)
	status := tool.KindOf(err).Status()
	if err == nil {
		if err = answerCGI(ctx, env, body, reply, tools, log); err != nil {
			status = http.StatusInternalServerError
			err = tool.Errorf(tool.Setup, "OCX is set up wrong on this server: %w", err).WithFix("%s", tool.FixOf(err))
		}
	}
	if err != nil {
		if strings.HasPrefix(env["CONTENT_TYPE"], "application/json") || strings.HasPrefix(env["PATH_INFO"], "/node/") || strings.Contains(env["QUERY_STRING"], "json=true") {
			api.WriteError(reply, strings.Trim(env["PATH_INFO"], "/"), err)
		} else {
			http.Error(reply, err.Error(), status)
		}
	}
	// Fossil reads no answer until it has written the whole body.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return err
	}
	reply.header.Set("Status", fmt.Sprintf("%d %s", reply.status, http.StatusText(reply.status)))
	reply.header.Set("Content-Length", strconv.Itoa(reply.Len()))
	var head bytes.Buffer
	if err := reply.header.Write(&head); err != nil {
		return err
	}
	_, err = io.Copy(stdout, io.MultiReader(&head, strings.NewReader("\r\n"), reply))
	return err
}

func answerCGI(ctx context.Context, env map[string]string, body io.Reader, w http.ResponseWriter, tools []*tool.Tool, log *slog.Logger) error {
	if env["FOSSIL_REPOSITORY"] == "" {
		return errors.New("FOSSIL_REPOSITORY is not set. Under this name OCX must be started by Fossil: put it in a folder, and give that to `fossil server --extroot`")
	}
	env["SERVER_PROTOCOL"] = cmp.Or(env["SERVER_PROTOCOL"], "HTTP/1.0")
	if env["REQUEST_SCHEME"] == "https" {
		env["HTTPS"] = "on"
	}
	r, err := cgi.RequestFromMap(env)
	if err != nil {
		return err
	}
	// Whatever the script is called and wherever it is mounted, the routes are the same.
	r.URL.Path, r.URL.RawPath, r.URL.RawQuery = Path+env["PATH_INFO"], "", env["QUERY_STRING"]
	r.Body = io.NopCloser(body)
	ext := extension{login: env["FOSSIL_USER"], prefix: strings.TrimRight(env["FOSSIL_URI"], "/"), nonce: env["FOSSIL_NONCE"]}
	if calledAsNext(env) {
		ctx = release.WithPreview(ctx)
	}
	if err := restoreToken(r, ext); err != nil {
		return err
	}
	if _, err := fossil.Program(); err != nil {
		return errors.New("it finds no fossil program to write with. Put one, or a link to it, in /usr/local/bin")
	}

	rec, err := record.Open(ctx, env["FOSSIL_REPOSITORY"])
	if err != nil {
		return fmt.Errorf("%w. The user who owns the repository's file must be able to write in its folder", err)
	}
	defer rec.Close()
	New(rec, tools, log).serveAlone(w, r.WithContext(context.WithValue(ctx, extensionKey{}, ext)))
	return nil
}

// A reply is a response that is held back until it is whole.
type reply struct {
	bytes.Buffer
	header http.Header
	status int
}

func newReply() *reply { return &reply{header: http.Header{}, status: http.StatusOK} }

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
