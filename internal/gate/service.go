package gate

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"ocx/internal/meter"
	"ocx/internal/protocol"
	"ocx/internal/service"
)

const (
	servicePath = "/service/"

	maxServiceCall = 64 << 20

	// maxModelCalls bounds the calls under way, and so how far they can overrun
	// a budget, since a call's cost is known only at its end. More wait their turn.
	maxModelCalls = 16
)

// ServicePath is what follows the gate's URL in the address of the named service.
func ServicePath(name string) string { return servicePath + name }

// callService serves NAME/PATH.
func (g *Gate) callService(w http.ResponseWriter, r *http.Request, nameAndPath string) {
	name, _, _ := strings.Cut(nameAndPath, "/")
	path := strings.TrimPrefix(nameAndPath, name)
	s, known := g.keys.Load().services[name]
	c := &call{gate: g, w: w, caller: r, name: name, service: s, model: meter.IsModelCall(r.Method, r.URL.Path), meter: meter.New()}
	closed := pathRefusal(name, s, r.Method, path)
	switch upgrade := r.Header.Get("Upgrade"); {
	case !known:
		c.refuse(http.StatusNotFound, "this run has no service of that name")
		return
	case closed != "":
		c.refuse(http.StatusForbidden, closed)
		return
	case strings.EqualFold(r.Method, http.MethodTrace), strings.EqualFold(r.Method, "TRACK"):
		c.refuse(http.StatusMethodNotAllowed, "a request that is echoed would show the key")
		return
	case upgrade != "" && upgrade != "h2c": // which is only an offer
		c.refuse(http.StatusForbidden, "an upgraded connection could not be metered; use plain HTTP requests")
		return
	}
	if c.model {
		defer g.calls.take(r)()
	}
	c.forward(path + "?" + r.URL.RawQuery)
}

// request returns what to send to the service for the caller's request.
func (c *call) request(target string, body []byte) (*http.Request, error) {
	header := c.caller.Header.Clone()
	dropHopByHop(header)
	header.Del("Expect") // the body is here already
	if c.gate.setsCredential(c.service) {
		for _, name := range credentialHeaders() {
			header.Del(name)
		}
	}
	if c.service.Meter != "" {
		path, _, _ := strings.Cut(target, "?")
		inference := isInference(c.service.URL, c.caller.Method, path)
		var err error
		body, err = c.gate.checkedBody(c.service, inference, body)
		if err != nil {
			return nil, err
		}
		if inference && header.Get("Content-Type") != "" {
			header.Set("Content-Type", "application/json") // so that the provider reads the body as it was checked
		}
	}
	if c.model && c.service.Meter != "" {
		body = meter.AskForUsage(c.caller.URL.Path, body)
	}
	return service.Request(c.ctx, c.service, c.caller.Method, target, header, body)
}

// credentialHeaders are where agents put the dummy key that they insist on having.
func credentialHeaders() []string { return []string{"Authorization", "X-Api-Key", "Api-Key"} }

func (g *Gate) setsCredential(s protocol.Service) bool {
	for name, value := range s.Headers {
		if value != "" && (slices.Contains(credentialHeaders(), http.CanonicalHeaderKey(name)) || g.redactor().String(value) != value) {
			return true
		}
	}
	return false
}

// dropHopByHop removes the headers that are about one connection (RFC 9110, 7.6.1).
func dropHopByHop(header http.Header) {
	for name := range strings.SplitSeq(strings.Join(header.Values("Connection"), ","), ",") {
		header.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{
		"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
		"TE", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		header.Del(name)
	}
}

// refuse answers in the provider's place and in its shape, so that an agent shows the words.
func (c *call) refuse(status int, words string) {
	words = "OCX: " + words
	// This is Anthropic's shape, which holds OpenAI's.
	body := map[string]any{"type": "error", "error": map[string]string{"type": errorType(status), "message": words}}
	if c.service.Meter == "ollama" && !strings.Contains(c.caller.URL.Path, "/v1/") {
		body = map[string]any{"error": words}
	}
	c.w.Header().Set("Content-Type", "application/json")
	if status < http.StatusInternalServerError {
		c.w.Header().Set("X-Should-Retry", "false") // Anthropic's and OpenAI's libraries heed it
	}
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(body) // the caller has gone
}

func errorType(status int) string {
	switch {
	case status == http.StatusPaymentRequired:
		return "billing_error"
	case status >= http.StatusInternalServerError:
		return "api_error"
	}
	return "permission_error"
}
