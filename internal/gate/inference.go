package gate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/protocol"
)

// A provider's key opens a whole account: its files, batches, stored conversations and hosted agents.
// These are the endpoints that only ask a model, or say which models there are. Each may follow /v1.
func inferenceEndpoints(method string) []string {
	switch method {
	case http.MethodPost:
		return []string{
			"/messages", "/messages/count_tokens",
			"/responses", "/responses/compact", "/responses/input_tokens", "/chat/completions", "/completions", "/embeddings",
			"/api/chat", "/api/generate", "/api/embed", "/api/embeddings", "/api/show",
		}
	case http.MethodGet:
		return []string{"/models", "/api/tags", "/api/version"}
	}
	return nil
}

// isInference reports whether a request for path, below a service's URL, goes to an inference endpoint.
// The URL may itself hold any part of the endpoint. The caller may put nothing but /v1 before it, since
// other endpoints end alike, such as /v1/threads/ID/messages.
func isInference(serviceURL, method, path string) bool {
	base, err := url.Parse(serviceURL)
	if err != nil {
		return false
	}
	basePath := strings.TrimSuffix(base.EscapedPath(), "/")
	whole := basePath + path
	if list, model, found := strings.Cut(path, "/models/"); found && method == http.MethodGet && !strings.ContainsAny(model, "/%;") {
		whole = basePath + list + "/models"
	}
	return slices.ContainsFunc(inferenceEndpoints(method), func(endpoint string) bool {
		before, found := strings.CutSuffix(whole, endpoint)
		return found && strings.HasPrefix(basePath, strings.TrimSuffix(before, "/v1"))
	})
}

// pathRefusal says why a run may not call that path of a service. It is "" if the run may.
func pathRefusal(name string, s protocol.Service, method, path string) string {
	listed := slices.ContainsFunc(s.Paths, func(entry string) bool {
		folder, wildcard := strings.CutSuffix(entry, "/*")
		return path == folder || wildcard && strings.HasPrefix(path, folder+"/")
	})
	switch {
	case listed:
		return ""
	case len(s.Paths) > 0:
		return "of this service, the run may call only " + strings.Join(s.Paths, ", ")
	case s.Meter != "" && !isInference(s.URL, method, path):
		return "this service's key is lent only for inference. To call more, the pattern must list each path in process.services." + name + ".paths"
	}
	return ""
}
