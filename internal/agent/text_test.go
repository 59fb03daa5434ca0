package agent

import (
	"strings"
	"testing"
)

func TestCallsInText(t *testing.T) {
	const call, found = `{"name": "ocx_read", "arguments": {"path": "}"}}`, `|ocx_read {"path": "}"}`
	const broken, none = "broken", "none"
	for text, want := range map[string]string{
		call: found,
		"I look.\r\n```json\r\n" + call + "\r\n```\r\nIt says hello.":       "I look." + found,
		"<tool_call>\n" + call + "\n</tool_call><tool_call>" + call:         found + found,
		"[TOOL_CALLS][" + call + ", " + call + "]":                          found + found,
		`Given {"a": 1} and {"b, ` + call:                                   `Given {"a": 1} and {"b,` + found,
		`<|python_tag|>{"name": "read", "parameters": {}}`:                  "|read {}",
		`{"arguments": {}, "tool": "shell"}`:                                "|shell {}",
		`{"name": "ocx_test"}`:                                              "|ocx_test {}",
		`{"function": {"name": "ocx_read", "arguments": "{\"path\": 1}"}}`:  `|ocx_read {"path": 1}`,
		`{"tool_calls": [{"type": "function", "function": ` + call + `}]}`:  found,
		`{"name": "ocx_read", "arguments": {"path": "a"}`:                   broken,
		`{'name': 'ocx_read'}`:                                              broken,
		call + `{"name": "ocx_save", "arguments": {,}}`:                     broken,
		"<function=ocx_read></function></tool_call>":                        broken,
		`The file holds {"name": "read", "version": 1}.`:                    none,
		`It is {"name": "deploy", "parameters": {}}, or func() { "open" }.`: none,
		strings.Repeat(`{"a":`, 200):                                        none,
	} {
		got, calls, err := callsIn(text, func(name string) bool { return name == "read" })
		for _, call := range calls {
			got += "|" + call.Name + " " + call.Arguments
		}
		if err != nil && calls == nil {
			got = broken
		} else if got == text {
			got = none
		}
		if got != want {
			t.Errorf("in %q, found %q; want %q", text, got, want)
		}
	}
}

func TestThinkingInText(t *testing.T) {
	for text, want := range map[string]string{
		" <think>Hm.</think>\nYes.":   "Hm.|Yes.",
		"Hm.</think>Yes.":             "Hm.|Yes.",
		"<think>Hm.":                  "Hm.|",
		"Write <think> and </think>.": "|Write <think> and </think>.",
		`{"new": "</think>"}`:         `|{"new": "</think>"}`,
	} {
		if thinking, words := splitThinking(text); thinking+"|"+words != want {
			t.Errorf("%q is parted into %q and %q", text, thinking, words)
		}
	}
}
