package meter

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// IsModelCall reports whether a request may spend tokens. Every POST may, but
// for those known not to, so that a new endpoint is never taken to be free.
func IsModelCall(method, path string) bool {
	free := []string{"/count_tokens", "/input_tokens", "/files", "/cancel", "/api/show", "/api/pull"}
	return method == http.MethodPost && !slices.ContainsFunc(free, func(end string) bool { return endsIn(path, end) })
}

func endsIn(path, end string) bool { return strings.HasSuffix(strings.TrimRight(path, "/"), end) }

// OffersTools reports whether the body of a model call offers the model tools. An agent's own turns do,
// and what it asks on the side, such as a title, does not.
func OffersTools(body []byte) bool {
	type offer struct{ Tools []struct{} }
	var call struct {
		offer
		Input []offer // OpenAI's responses take tools there too
	}
	_ = json.Unmarshal(body, &call) // what has another shape is passed over
	return len(call.Tools) > 0 || slices.ContainsFunc(call.Input, func(o offer) bool { return len(o.Tools) > 0 })
}

// ModelAskedFor returns the model that the body of a model call names, or "".
func ModelAskedFor(body []byte) string {
	var call struct{ Model string }
	_ = json.Unmarshal(body, &call) // what has another shape is passed over
	return call.Model
}

// AskForUsage returns the body to send for a model call. A streamed completion
// gives no count unless it is asked to; any other body is returned as it is.
func AskForUsage(path string, body []byte) []byte {
	var call, options map[string]json.RawMessage
	if !endsIn(path, "/completions") || json.Unmarshal(body, &call) != nil || string(call["stream"]) != "true" {
		return body
	}
	if json.Unmarshal(call["stream_options"], &options) != nil || options == nil {
		options = map[string]json.RawMessage{}
	}
	if string(options["include_usage"]) == "true" {
		return body
	}
	options["include_usage"] = json.RawMessage("true")
	call["stream_options"] = encode(options)
	return encode(call)
}

func encode(object map[string]json.RawMessage) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // its values were all read as JSON
	return out.Bytes()
}
