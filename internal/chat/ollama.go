package chat

import "encoding/json"

const ollamaPath = "/api/chat"

type ollamaMessage struct {
	Role       string       `json:"role"`
	Content    string       `json:"content"`
	Thinking   string       `json:"thinking,omitempty"`
	ToolCalls  []ollamaCall `json:"tool_calls,omitempty"`
	ToolName   string       `json:"tool_name,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func ollamaRequest(m *Model, messages []Message, tools []object) object {
	sent := make([]ollamaMessage, len(messages))
	for i, message := range messages {
		sent[i] = ollamaMessage{
			Role: message.Role, Content: message.Text, Thinking: message.Thinking,
			ToolName: message.Answers.Name, ToolCallID: message.Answers.ID,
		}
		for _, call := range message.Calls {
			c := ollamaCall{ID: call.ID}
			c.Function.Name, c.Function.Arguments = call.Name, call.object()
			sent[i].ToolCalls = append(sent[i].ToolCalls, c)
		}
	}
	return object{
		"model": m.name, "messages": sent, "tools": tools, "stream": true,
		// Left to itself, Ollama picks a small context, drops the oldest messages that do not fit, and says nothing.
		"options": object{"num_ctx": m.context}, "truncate": false, "shift": false,
	}
}

func readOllama(d *draft, raw []byte) error {
	var chunk struct {
		Message ollamaMessage
		Done    bool
		Reason  string `json:"done_reason"`
		Input   int    `json:"prompt_eval_count"`
		Output  int    `json:"eval_count"`
		Choices []any
	}
	if err := json.Unmarshal(raw, &chunk); err != nil {
		return err
	}
	if chunk.Choices != nil { // llama.cpp answers so at Ollama's path.
		return failure(Refused, "the model's server speaks OpenAI's API, not Ollama's; choose the API %s", OpenAI)
	}
	d.text.WriteString(chunk.Message.Content)
	d.thinking.WriteString(chunk.Message.Thinking)
	for _, call := range chunk.Message.ToolCalls {
		d.Calls = append(d.Calls, Call{call.ID, call.Function.Name, string(call.Function.Arguments)})
	}
	if chunk.Done {
		d.ended, d.Full, d.Input, d.Output = true, chunk.Reason == "length", chunk.Input, chunk.Output
	}
	return nil
}
