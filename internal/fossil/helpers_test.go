package fossil_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
)

// must returns v, and panics, with the caller's line in the trace, on an error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func errOf[T any](_ T, err error) error { return err }

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// post returns a new thread that claims to be by the admin.
func post(text string) []byte {
	return (&artifact.Artifact{Kind: artifact.Forum, Date: time.Now(), User: fossiltest.Admin, Title: "A title", Text: text}).Encode()
}

// push stores content as the admin's, and returns its hash.
func push(t *testing.T, repo *fossil.Repo, content []byte) string {
	t.Helper()
	check(t, repo.Push(t.Context(), fossiltest.Admin, [][]byte{content}))
	return artifact.Hash(content)
}

// exchange sends cards after a pull or push card, with the login's own rights.
func exchange(t *testing.T, repo *fossil.Repo, login, verb string, cards ...xfer.Card) []xfer.Card {
	t.Helper()
	version := xfer.Card{Name: "pragma", Args: []string{"client-version", "22100"}}
	first := xfer.Card{Name: verb, Args: []string{repo.ProjectCode(), repo.ProjectCode()}}
	body := must(repo.Pull(t.Context(), login, append([]xfer.Card{version, first}, cards...)))
	return must(xfer.Decode(body, xfer.TypeDebug, len(body)))
}

func hasCard(cards []xfer.Card, name string) bool {
	return slices.ContainsFunc(cards, func(c xfer.Card) bool { return c.Name == name })
}

// sql runs a statement in Fossil's own shell.
func sql(t *testing.T, repo *fossil.Repo, statement string) string {
	t.Helper()
	return fossiltest.NewDir(t).Run("sql", "-R", repo.Path, ".mode list", statement)
}

type page struct {
	status int
	header http.Header
	body   string
}

// fetch makes one request, and follows no redirect.
func fetch(t *testing.T, req *http.Request) page {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(req)
	check(t, err)
	defer response.Body.Close()
	return page{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func get(t *testing.T, url string, cookies ...*http.Cookie) page {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	for _, c := range cookies {
		req.AddCookie(c)
	}
	return fetch(t, req)
}
