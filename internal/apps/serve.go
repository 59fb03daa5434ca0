package apps

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// MaxBody bounds the body of a request.
const MaxBody = 8 << 20

const (
	// slots is how many of a repository's programs run at once, in all processes together.
	slots = 8
	// slotPatience is how long a request waits for one.
	slotPatience = 10 * time.Second
)

// A Request is what an app is asked, and by whom.
type Request struct {
	Method, Query, ContentType string
	Body                       []byte

	Prefix string // the project's path on its host: "" at the top
	Base   string // the app's path on that host, with no trailing slash
	Path   string // what follows Base: "", or a path that starts with a slash

	Login   string // "" if nobody is signed in
	Letters string
	Next    bool // ask the staged release, not the current one
}

// A Reply is an app's answer, with only such headers as it may set.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	Errors []byte // what a program wrote to its standard error, for the server's log; kept also on failure
}

// Serve answers one request.
func (a App) Serve(ctx context.Context, req Request) (Reply, error) {
	state, err := a.Store.State()
	if err != nil {
		return Reply{}, err
	}
	name, wanted := state.Current, "accepted"
	if req.Next {
		name, wanted = state.Next, "staged"
	}
	if name == "" || a.Name == release.OCX {
		return Reply{}, tool.Errorf(tool.NotFound, "no release of an app named %s has been %s", a.Name, wanted)
	}
	folder := a.Store.Folder(name)
	if file := filepath.Join(folder, a.Name); isDocs(file) {
		return serveDoc(file, req)
	}
	if strings.ContainsRune(req.Path, 0) {
		return Reply{}, tool.Errorf(tool.Invalid, "the path holds a NUL character")
	}

	free, err := a.takeSlot(ctx)
	if err != nil {
		return Reply{}, err
	}
	defer free()
	box, err := a.openBoxFor(ctx, folder, req)
	if err != nil {
		return Reply{}, err
	}
	o, err := execute(ctx, box, a.Name, a.environment(req), req.Body)
	if err == nil && o.Signal != "" {
		err = fmt.Errorf("%s ended it, so its answer may be cut short", o.Signal)
	}
	var reply Reply
	if err == nil {
		reply, err = parseReply(o.stdout)
	}
	if reply.Errors = o.stderr; err != nil {
		return reply, fmt.Errorf("the app %s failed: %w", a.Name, err)
	}
	return reply, nil
}

func (a App) takeSlot(ctx context.Context) (free func(), err error) {
	if err := os.MkdirAll(a.path(".serving"), 0o700); err != nil {
		return nil, err
	}
	var locks []string
	for i := range slots {
		locks = append(locks, a.path(".serving", "slot-"+strconv.Itoa(i)))
	}
	ctx, cancel := context.WithTimeout(ctx, slotPatience)
	defer cancel()
	if free, err = root.LockAny(ctx, locks...); errors.Is(err, context.DeadlineExceeded) {
		err = tool.Errorf(tool.Unavailable, "this project's apps are answering %d requests already; try again", slots)
	}
	return free, err
}

func (a App) environment(req Request) []string {
	env := []string{
		"REQUEST_METHOD=" + req.Method,
		"QUERY_STRING=" + req.Query,
		"CONTENT_LENGTH=" + strconv.Itoa(len(req.Body)),
		"PATH_INFO=/app/" + a.Name + req.Path,
		"FOSSIL_URI=" + req.Prefix,
		"FOSSIL_REPOSITORY=" + a.repositoryInBox(),
		"FOSSIL_CAPABILITIES=" + req.Letters,
		"PATH=/usr/local/bin:/usr/bin:/bin",
		"HOME=/tmp", // Fossil will not start without one.
	}
	if req.Login != "" {
		env = append(env, "FOSSIL_USER="+req.Login)
	}
	if req.ContentType != "" {
		env = append(env, "CONTENT_TYPE="+req.ContentType)
	}
	return env
}
