package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
)

const openAIPath = "/v1/chat/completions"

func openAIRequest(m *Model, messages []Message, tools []object) object {
	sent := make([]object, len(messages))
	for i, message := range messages {
		sent[i] = object{"role": message.Role, "content": message.Text}
		if message.Role == Result {
			sent[i]["tool_call_id"] = message.Answers.ID
		}
		var calls []object
		for _, call := range message.Calls {
			calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": string(call.object())}})
		}
		if calls != nil {
			sent[i]["tool_calls"] = calls
		}
	}
	return object{"model": m.name, "messages": sent, "tools": tools, "stream": true, "stream_options": object{"include_usage": true}}
}

// readOpenAIUnlessOllama is for an address that only looks as if this API was meant.
func readOpenAIUnlessOllama(d *draft, raw []byte) error {
	var chunk struct {
		Server string `json:"system_fingerprint"`
	}
	if json.Unmarshal(raw, &chunk) == nil && chunk.Server == "fp_ollama" {
		return failure(Refused, "the server is Ollama, which over OpenAI's API silently drops what does not fit; take /v1 off its address")
	}
	return readOpenAI(d, raw)
}

func readOpenAI(d *draft, raw []byte) error {
	var chunk struct {
		Choices []struct {
			Delta struct {
				Content          string
				Reasoning        string // vLLM's name, and Ollama's
				ReasoningContent string `json:"reasoning_content"` // llama.cpp's
				ToolCalls        []struct {
					Index    int
					ID       string
					Function struct{ Name, Arguments string }
				} `json:"tool_calls"`
			}
			Reason string `json:"finish_reason"`
		}
		Usage *struct {
			Input  int `json:"prompt_tokens"`
			Output int `json:"completion_tokens"`
		}
	}
	if err := json.Unmarshal(raw, &chunk); err != nil {
		return err
	}
	if chunk.Usage != nil {
		d.Input, d.Output = chunk.Usage.Input, chunk.Usage.Output
	}
	for _, choice := range chunk.Choices {
		d.text.WriteString(choice.Delta.Content)
		d.thinking.WriteString(cmp.Or(choice.Delta.Reasoning, choice.Delta.ReasoningContent))
		// A call comes in pieces, each with its place among the calls.
		for _, piece := range choice.Delta.ToolCalls {
			if piece.Index < 0 || piece.Index > len(d.Calls) {
				return fmt.Errorf("it has a call numbered %d after %d calls", piece.Index, len(d.Calls))
			}
			if piece.Index == len(d.Calls) {
				d.Calls = append(d.Calls, Call{})
			}
			call := &d.Calls[piece.Index]
			call.ID, call.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Name, piece.Function.Name)
			call.Arguments += piece.Function.Arguments
		}
		if choice.Reason != "" {
			givenUp := choice.Reason == "abort" || choice.Reason == "error" // by vLLM
			d.ended, d.Full = !givenUp, choice.Reason == "length"
		}
	}
	return nil
}
