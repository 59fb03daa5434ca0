package about

import (
	"context"

	"ocx/internal/tool"
)

// Echo answers with what it was given.
var Echo = tool.Define(tool.Spec{
	Name: "echo", Group: group,
	Doc: "Answer with what you sent, and who the server takes you for. Use it to try a connection or a login.",
}, echo)

type echoInput struct {
	Word  string `json:"word" text:"true" doc:"any text"`
	Value string `json:"value,omitempty" doc:"any other text"`
}

type echoResult struct {
	Word    string `json:"word" doc:"the word, as it arrived"`
	Value   string `json:"value" doc:"the value, as it arrived"`
	Login   string `json:"login" doc:"the caller; empty if nobody is signed in"`
	Letters string `json:"letters" doc:"the caller's Fossil capabilities"`
	Run     string `json:"run,omitempty" doc:"the run whose token signed the call"`
}

func echo(_ context.Context, call *tool.Call, in echoInput) (echoResult, error) {
	caller := call.Caller
	return echoResult{Word: in.Word, Value: in.Value, Login: caller.Login, Letters: caller.Letters, Run: caller.Run}, nil
}

func (r echoResult) Show(page *tool.Page) {
	for _, field := range [][2]string{
		{"Word", r.Word}, {"Value", r.Value}, {"Login", r.Login}, {"Capabilities", r.Letters}, {"Run", r.Run},
	} {
		if field[1] != "" {
			page.Field(field[0], field[1])
		}
	}
	if r.Login == "" {
		page.Note("Nobody is signed in.")
	}
}
