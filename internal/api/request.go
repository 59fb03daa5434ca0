package api

import (
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

const (
	// maxBody leaves room for the longest text with its escapes.
	maxBody  = 2 * tool.MaxText
	maxDepth = protocol.MaxNesting
)

func readArgs(r *http.Request, t *tool.Tool) (tool.Args, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return tool.Args{}, tool.Errorf(tool.Invalid, "the query is not URL-encoded: %w", err)
	}
	for key := range query {
		// A URL is kept in logs and histories.
		if in, ok := t.Input(key); ok && in.Source == tool.Stdin {
			return tool.Args{}, tool.Errorf(tool.Invalid, "%s is secret, so it cannot be in a URL", in.Name).WithFix("send it in the body of a POST")
		}
	}
	switch media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.ContentLength > maxBody:
		return tool.Args{}, tooLarge()
	case media == "application/json" && r.ContentLength != 0:
		return fromJSON(r, t, query)
	case media == "application/x-www-form-urlencoded" || media == "multipart/form-data":
		return fromForm(r, t)
	case hasBody(r):
		return tool.Args{}, notJSON()
	default:
		return fromWords(t, query)
	}
}

// hasBody may use up the body, since a chunked one does not say whether it is empty.
func hasBody(r *http.Request) bool {
	if r.ContentLength >= 0 {
		return r.ContentLength > 0
	}
	_, err := io.ReadFull(r.Body, make([]byte, 1))
	return !errors.Is(err, io.EOF)
}

func fromJSON(r *http.Request, t *tool.Tool, query url.Values) (tool.Args, error) {
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains([]string{"json", "follow", "csrf", "dry_run"}, key) {
			return tool.Args{}, tool.Errorf(tool.Invalid, "the query holds %.60q, but the inputs are in the JSON body", key).
				WithFix("give all the inputs in one place")
		}
	}
	body, err := ReadJSON(r)
	if err != nil {
		return tool.Args{}, err
	}
	args, err := t.Decode(body)
	// Any doubt about a dry run is settled on the side of changing nothing.
	for _, value := range query["dry_run"] {
		args.DryRun = args.DryRun || (value != "false" && value != "0")
	}
	return args, err
}

// ReadJSON returns a request's body, unless it is too large or too deeply nested.
func ReadJSON(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if err != nil {
		return nil, unreadable(err)
	}
	if tooDeep(body) {
		return nil, tool.Errorf(tool.Invalid, "the JSON is nested more than %d deep", maxDepth)
	}
	return body, nil
}

func tooDeep(body []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(body) && depth <= maxDepth; i++ {
		switch b := body[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '[' || b == '{':
			depth++
		case b == ']' || b == '}':
			depth--
		}
	}
	return depth > maxDepth
}

// ParseForm fills in r.Form, unless the body is too large. It may be called again.
func ParseForm(r *http.Request) error {
	r.Body = http.MaxBytesReader(nil, r.Body, maxBody)
	if err := r.ParseForm(); err != nil {
		return unreadable(err)
	}
	if err := r.ParseMultipartForm(maxBody); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return unreadable(err)
	}
	return nil
}

func fromForm(r *http.Request, t *tool.Tool) (tool.Args, error) {
	if err := ParseForm(r); err != nil {
		return tool.Args{}, err
	}
	if r.MultipartForm != nil && len(r.MultipartForm.File) > 0 {
		return tool.Args{}, tool.Errorf(tool.Invalid, "%s takes no uploaded file", t.Name).WithFix("send its content as a field")
	}
	for key := range r.PostForm {
		if strings.HasPrefix(key, "{") { // curl -d, with no header
			return tool.Args{}, notJSON()
		}
	}
	return fromWords(t, r.Form)
}

func fromWords(t *tool.Tool, given url.Values) (tool.Args, error) {
	words := url.Values{}
	for key, values := range given {
		if key == "_name" { // In a link, Fossil would take `name` for the path of the script.
			key = "name"
		}
		in, own := t.Input(key)
		if !own && (key == "json" || key == "follow" || key == "csrf") {
			continue
		}
		for _, value := range values {
			if in.Text {
				value = textfile.Clean(value)
			}
			words.Add(key, value)
		}
	}
	return t.Parse(words)
}

func unreadable(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge()
	}
	return tool.Errorf(tool.Invalid, "cannot read the request's body: %w", err)
}

func tooLarge() error {
	return tool.Errorf(tool.Invalid, "the request is larger than %d MiB; a post holds at most %d MiB", maxBody>>20, tool.MaxText>>20).
		WithFix("commit what is large as a file, and refer to it")
}

func notJSON() error {
	return tool.Errorf(tool.Invalid, "the body is neither a form nor marked as JSON").
		WithFix("send it with the header Content-Type: application/json")
}
