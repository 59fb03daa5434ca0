package api_test

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ocx/internal/api"
	"ocx/internal/tool"
)

type input struct {
	Text string `json:"text,omitempty" text:"true"`
}

type result struct {
	Text  string `json:"text"`
	Later string `json:"later,omitempty"`
}

func (r *result) Follow(ctx context.Context, _ *tool.Call, remote tool.Remote, _ input) error {
	return remote.Call(ctx, "list", nil, &r.Later)
}

func post(_ context.Context, call *tool.Call, in input) (result, error) {
	return result{Text: in.Text}, call.Change("post it", func() error { return nil })
}

var tools = []*tool.Tool{
	tool.Define(tool.Spec{Name: "post", Changes: true}, post),
	tool.Define(tool.Spec{Name: "up", Where: tool.Host}, post),
	tool.Define(tool.Spec{Name: "secret", Needs: "a"}, post),
	tool.Define(tool.Spec{Name: "list"}, func(_ context.Context, call *tool.Call, in input) (string, error) {
		return call.Caller.Login + in.Text, nil
	}),
}

func serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	api.Write(w, api.Answer(r, tools, r.URL.Path[1:], &tool.Call{Caller: tool.Caller{Login: "ann"}}))
	return w
}

func request(method, target, contentType string, body io.Reader) *http.Request {
	r := httptest.NewRequest(method, target, body)
	r.Header.Set("Content-Type", contentType)
	return r
}

func want(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) || w.Header().Get("Content-Type") != "application/json" {
		t.Errorf("got %d %.200s, want %d with %s", w.Code, w.Body, status, text)
	}
}

const (
	asJSON = "application/json; charset=utf-8"
	asForm = "application/x-www-form-urlencoded"
)

func TestServe(t *testing.T) {
	const multipart = "--b\r\nContent-Disposition: form-data; name=\"text\"\r\n\r\nhi\r\n--b--\r\n"
	for _, test := range []struct {
		request, contentType, body string
		status                     int
		want                       string
	}{
		{"GET /?json=true&text=!", "", "", 200, `{"ok":true,"tool":"list","result":"ann!"}`},
		{"POST /post", asJSON, `{"text":"hi"}`, 200, `"result":{"text":"hi","later":"ann"}}`},
		{"POST /post?follow=false", asJSON, `{"text":"hi"}`, 200, `"result":{"text":"hi"}}`},
		{"POST /post?json=true", asForm, "text=a%0D%0Ab&csrf=x", 200, `"text":"a\nb"`},
		{"POST /post", "multipart/form-data; boundary=b", multipart, 200, `"text":"hi"`},
		{"POST /post?dry_run", asJSON, `{}`, 200, `"dry_run":true,"changes":["post it"]`},
		{"POST /post?dry_run=false", asJSON, `{"dry_run":true}`, 200, `"dry_run":true`},
		{"GET /list?dry_run=true", "", "", 200, `"changes":[]`},
		{"POST /post", asJSON, `{"text":"\"` + strings.Repeat("[", 99) + `"}`, 200, `"ok":true`},

		{"GET /post?text=hi", "", "", 400, "needs POST"},
		{"POST /post?dryrun=1", asJSON, `{}`, 400, "inputs are in the JSON body"},
		{"POST /post", asForm, `{"text":"hi"}`, 400, "Content-Type: application/json"},
		{"POST /post", "text/plain", `{"text":"hi"}`, 400, "Content-Type: application/json"},
		{"GET /list?text=%zz", "", "", 400, "not URL-encoded"},
		{"POST /post", asJSON, `{"text":` + strings.Repeat("[", 64), 400, "more than 64 deep"},
		{"POST /psot", asJSON, `{}`, 404, "did you mean post?"},
		{"POST /up", asJSON, `{}`, 403, "your own machine"},
		{"POST /secret", asJSON, `{"wrong":1}`, 403, "capability a"},
	} {
		t.Run(test.request, func(t *testing.T) {
			method, target, _ := strings.Cut(test.request, " ")
			want(t, serve(request(method, target, test.contentType, strings.NewReader(test.body))), test.status, test.want)
		})
	}
}

func TestLargeBody(t *testing.T) {
	large := strings.Repeat("a", 8<<20+1)
	for _, contentType := range []string{asJSON, asForm} {
		// A request made from a MultiReader does not say how long it is.
		for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} {
			want(t, serve(request(http.MethodPost, "/post", contentType, body)), 400, "a post holds at most 4 MiB")
		}
	}
}

func TestFormThatTheServerHasRead(t *testing.T) {
	r := request(http.MethodPost, "/post", asForm, strings.NewReader("text=hi&csrf=x"))
	if got := r.FormValue("csrf"); got != "x" {
		t.Fatalf("csrf = %q", got)
	}
	want(t, serve(r), 200, `"text":"hi"`)
}

func TestResultThatIsNotJSON(t *testing.T) {
	w := httptest.NewRecorder()
	api.WriteResult(w, "node/claim", math.NaN())
	want(t, w, 500, `{"ok":false,"tool":"node/claim","kind":"internal"`)
}

func TestBodyOfUnknownKindAndLength(t *testing.T) {
	chunked := func(body string) *http.Request {
		return request(http.MethodPost, "/post?text=hi", "text/plain", io.MultiReader(strings.NewReader(body)))
	}
	want(t, serve(chunked(`{"dry_run":true}`)), 400, "Content-Type: application/json")
	want(t, serve(chunked("")), 200, `"text":"hi"`)
}
