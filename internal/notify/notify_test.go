package notify

import (
	"encoding/json"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/tool"
	"ocx/internal/vault"
)

func TestTriesBackOffAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, tries := time.Now(), 0
		err := persist(t.Context(), began.Add(patience), func(last bool) (bool, error) {
			tries++
			return !last, nil
		})
		if took := time.Since(began); err != nil || tries > 25 || took > patience || took < patience-longestPause {
			t.Errorf("%d tries in %v: %v", tries, took, err)
		}
	})
}

func TestTitleStaysTextForNtfy(t *testing.T) {
	for title, want := range map[string]string{
		"a\r\nAttach: x":       "a Attach: x",
		"Zoë asks":             "Zoë asks",
		"=?utf-8?q?a=0Ab?= hi": "= ?utf-8?q?a=0Ab?= hi",
	} {
		header, body := forNtfy(Message{Title: title, Body: strings.Repeat("😀", 5000)}.tidy())
		if got, err := new(mime.WordDecoder).DecodeHeader(header.Get("Title")); got != want || err != nil {
			t.Errorf("%q is read as %q (%v), want %q", title, got, err, want)
		}
		if len(body) > 4096 || !utf8.Valid(body) {
			t.Errorf("ntfy would take a body of %d bytes for an attachment", len(body))
		}
	}
}

func TestWordsStayTextForSlack(t *testing.T) {
	var got struct {
		Text   string
		Blocks []struct{ Text struct{ Type, Text string } }
	}
	read := func(m Message) {
		if _, body := forSlack(m.tidy()); json.Unmarshal(body, &got) != nil || len(got.Blocks) != 2 {
			t.Fatalf("the body is %s", body)
		}
	}
	read(Message{Title: "<@U1>", Body: "<!channel> <http://a.example|b> &lt;", Link: "http://p.example/x"})
	words := "&lt;@U1&gt;\n&lt;!channel&gt; &lt;http://a.example|b&gt; &amp;lt;"
	want := []string{words + "\n<http://p.example/x>", "plain_text", words}
	if diff := cmp.Diff(want, []string{got.Text, got.Blocks[0].Text.Type, got.Blocks[0].Text.Text}); diff != "" {
		t.Error(diff)
	}
	read(Message{Title: strings.Repeat("&", 5000), Body: strings.Repeat("&", 5000)})
	if n := utf8.RuneCountInString(got.Blocks[0].Text.Text); n > 3000 {
		t.Errorf("Slack would refuse a block of %d characters", n)
	}
}

func TestWhichFailuresAreTriedAgain(t *testing.T) {
	for status, want := range map[int]tool.Kind{
		200: "", 204: "", 301: tool.Setup, 403: tool.Setup, 404: tool.Setup, 429: tool.Unavailable, 503: tool.Unavailable, 0: tool.Unavailable,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, r.URL.Path, status)
		}))
		err := Send(t.Context(), vault.Webhook{URL: server.URL + "/hidden-topic", Format: Ntfy}, Message{Body: "Hello."})
		if tool.KindOf(err) != want || err != nil && strings.Contains(err.Error(), "hidden-topic") {
			t.Errorf("status %d: got %v, want the kind %q and no URL", status, err, want)
		}
		server.Close()
	}
}

func TestFormatOf(t *testing.T) {
	for host, want := range map[string]string{"Hooks.Slack.com:443": Slack, "ntfy.sh": Ntfy, "hooks.slack.com.example": Ntfy} {
		if got := FormatOf(&url.URL{Host: host}); got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
}

func TestAnAnswerThatCannotBeReadIsNotRepeated(t *testing.T) {
	for _, answer := range []string{"POST /hidden-topic HTTP/1.1\r\n\r\n", "HTTP/1.1 301 Moved\r\nLocation: http://[/hidden-topic\r\n\r\n"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = conn.Write([]byte(answer))
				conn.Close()
			}
		}))
		err := Send(t.Context(), vault.Webhook{URL: server.URL + "/hidden-topic", Format: Ntfy}, Message{})
		if err == nil || strings.Contains(err.Error(), "hidden-topic") {
			t.Errorf("%q gave %v", answer, err)
		}
		server.Close()
	}
}
