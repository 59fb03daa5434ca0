package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"mime"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"ocx/internal/tool"
	"ocx/internal/vault"
)

// The formats.
const (
	Ntfy  = "ntfy"
	Slack = "slack"
)

// answerWait bounds one try.
const answerWait = 15 * time.Second

// FormatOf returns the format that a webhook's address suggests. Only ntfy can be on any host.
func FormatOf(u *url.URL) string {
	if host := strings.ToLower(u.Hostname()); host == "hooks.slack.com" || host == "hooks.slack-gov.com" {
		return Slack
	}
	return Ntfy
}

// Send makes one try at posting a message to a webhook. A failure that is worth another try is of the
// kind [tool.Unavailable]. No error holds the webhook's URL, or its answer, which may repeat it.
func Send(ctx context.Context, hook vault.Webhook, m Message) error {
	encode := forNtfy
	if hook.Format == Slack {
		encode = forSlack
	}
	header, body := encode(m.tidy())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return tool.Errorf(tool.Setup, "the webhook's URL is not valid")
	}
	request.Header = header
	// A redirect would turn the POST into a GET, which succeeds and tells nobody.
	client := http.Client{Timeout: answerWait, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return tool.Errorf(tool.Unavailable, "the webhook did not answer: %s", cause(err))
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return tool.Errorf(tool.Unavailable, "the webhook answered %d %s", code, http.StatusText(code))
	default:
		return tool.Errorf(tool.Setup, "the webhook answered %d %s; check its URL, and that it takes the format %s", code, http.StatusText(code), hook.Format)
	}
}

// cause says why a request failed. Other errors than these quote what the other side sent.
func cause(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate.Error()
	}
	if os.IsTimeout(err) {
		return "it was silent for " + answerWait.String()
	}
	return "it hung up, or does not speak HTTP as its URL says"
}

// forNtfy follows https://docs.ntfy.sh/publish/.
func forNtfy(m Message) (http.Header, []byte) {
	// ntfy decodes whatever in a header looks like an encoded word of RFC 2047.
	title := mime.BEncoding.Encode("utf-8", strings.ReplaceAll(m.Title, "=?", "= ?"))
	return http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {title}, "Click": {m.Link}}, []byte(m.Body)
}

// forSlack escapes the three characters with which Slack writes mentions and links. Slack would still
// make a link of a bare address in text, so the channel is shown blocks, and text is for the alert.
func forSlack(m Message) (http.Header, []byte) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	words, link := escape(m.Title+"\n"+m.Body), "<"+escape(m.Link)+">"
	section := func(kind, text string) map[string]any {
		return map[string]any{"type": "section", "text": map[string]string{"type": kind, "text": text}}
	}
	body, _ := json.Marshal(map[string]any{ //nolint:errchkjson // It holds only strings and booleans.
		"text": words + "\n" + link, "blocks": []any{section("plain_text", words), section("mrkdwn", link)},
		"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
	})
	return http.Header{"Content-Type": {"application/json"}}, body
}
