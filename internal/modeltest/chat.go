package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// ownVoice begins what OCX's own agent tells a model about a reply that was of no use.
const ownVoice = "OCX: "

// readChat reads a request to Ollama's chat API or OpenAI's. Whatever answers a reply within a turn
// counts as a result, so a script moves on after an empty reply too.
func readChat(r *Request) error {
	var body struct {
		Model    string
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct{ Role, Content string }
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		return err
	}
	r.Model = body.Model
	for _, tool := range body.Tools {
		r.tools = append(r.tools, tool.Function.Name)
	}
	for _, m := range body.Messages {
		if m.Role == "tool" || m.Role == User && strings.HasPrefix(m.Content, ownVoice) {
			m.Role = Result
			if last := len(r.Items) - 1; last >= 0 && r.Items[last].Role == Assistant {
				r.Items = r.Items[:last] // It did not end the turn.
			}
		}
		r.Items = append(r.Items, Item{m.Role, m.Content})
	}
	return nil
}

// Tools returns the names of the tools that the request offers.
func (r Request) Tools() []string { return r.tools }

// halves splits text in two, as a stream does.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func writeOllama(s stream, r Request, step Step) {
	s.w.Header().Set("Content-Type", "application/x-ndjson")
	send := func(message, chunk object) {
		message["role"], chunk["model"], chunk["message"] = Assistant, r.Model, message
		s.write(encode(chunk) + "\n")
	}
	for _, half := range halves(step.Say) {
		send(object{"content": half}, object{"done": false})
	}
	if step.Tool != "" {
		function := object{"name": "ocx_" + step.Tool, "arguments": json.RawMessage(step.arguments())}
		send(object{"content": "", "tool_calls": []object{{"id": fmt.Sprint("call_", r.number), "function": function}}}, object{"done": false})
	}
	if !step.Cut {
		send(object{"content": ""}, object{"done": true, "done_reason": "stop", "prompt_eval_count": InputTokens, "eval_count": OutputTokens})
	}
}

func writeCompletion(s stream, r Request, step Step) {
	send := func(chunk object) {
		chunk["object"], chunk["model"] = "chat.completion.chunk", r.Model
		s.write("data: " + encode(chunk) + "\n\n")
	}
	delta := func(delta object, reason any) {
		send(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}}})
	}
	for _, half := range halves(step.Say) {
		delta(object{"content": half}, nil)
	}
	reason := "stop"
	if step.Tool != "" {
		reason = "tool_calls"
		delta(object{"tool_calls": []object{{"index": 0, "id": fmt.Sprint("call_", r.number), "function": object{"name": "ocx_" + step.Tool}}}}, nil)
		for _, half := range halves(step.arguments()) {
			delta(object{"tool_calls": []object{{"index": 0, "function": object{"arguments": half}}}}, nil)
		}
	}
	if !step.Cut {
		delta(object{}, reason)
		send(object{"choices": []object{}, "usage": object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens}})
		s.write("data: [DONE]\n\n")
	}
}

func (s Step) arguments() string {
	if s.Input == nil {
		return "{}"
	}
	return encode(s.Input)
}

// refuseAsOllama fails in the shape of Ollama's own API.
func refuseAsOllama(w http.ResponseWriter, step Step) {
	writeJSON(w, step.Status, object{"error": cmp.Or(step.Say, http.StatusText(step.Status))})
}
