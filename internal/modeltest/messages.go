package modeltest

import (
	"encoding/json"
	"fmt"
)

// readMessages reads a request to Anthropic's API.
func readMessages(r *Request) error {
	var body struct {
		Model    string
		Tools    offered
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		return err
	}
	r.Model, r.tools, r.Aside = body.Model, body.Tools.names(), len(body.Tools) == 0
	for _, message := range body.Messages {
		for _, b := range message.Content {
			if b.Type == "tool_result" {
				r.Items = append(r.Items, Item{Result, b.Content.String()})
			} else if b.Text != "" {
				r.Items = append(r.Items, Item{message.Role, b.Text})
			}
		}
	}
	return nil
}

func writeMessage(s stream, r Request, step Step) {
	start, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.Say}, "end_turn"
	if step.Say == "" {
		name, input := r.call(step)
		start = object{"type": "tool_use", "id": fmt.Sprint("toolu_", r.number), "name": name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(input)}, "tool_use"
	}
	s.send("message_start", object{"message": object{
		"id": fmt.Sprint("msg_", r.number), "type": "message", "role": Assistant, "model": r.Model, "content": []object{},
		"usage": object{"input_tokens": InputTokens, "output_tokens": 0},
	}})
	s.send("content_block_start", object{"index": 0, "content_block": start})
	s.send("content_block_delta", object{"index": 0, "delta": delta})
	s.send("content_block_stop", object{"index": 0})
	s.send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	s.send("message_stop", object{})
}
