package lookup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"ocx/internal/meaning"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var meaningTool = tool.Define(tool.Spec{
	Name: "meaning", Group: group, Needs: "a", Changes: true,
	Doc: "Name the embedding model for search by meaning, or see how far its index has come. " +
		"The server then sends the text of the forum, tickets, wiki and trunk to the project's Ollama.",
}, setUpMeaning)

const maxModelName = 200

type meaningInput struct {
	Model  string `json:"model,omitempty" arg:"optional" doc:"an embedding model from ollama list; without one, show the index"`
	Update bool   `json:"update,omitempty" doc:"bring the index up to date before answering; a running server does so by itself"`
	Off    bool   `json:"off,omitempty" doc:"forget the model, and empty the index"`
}

type meaningResult struct {
	Model  string `json:"model,omitempty" doc:"left out if there is none"`
	Ollama string `json:"ollama,omitempty" doc:"where the server reaches it"`
	meaning.Status
}

func setUpMeaning(ctx context.Context, call *tool.Call, in meaningInput) (result meaningResult, err error) {
	r, name := record.Of(call), strings.TrimSpace(in.Model)
	switch {
	case in.Off && (name != "" || in.Update):
		err = tool.Errorf(tool.Invalid, "off goes with no model and no update")
	case in.Off:
		return result, call.Change("switch search by meaning off", func() error { return meaning.SetModel(ctx, r, "") })
	case name != "":
		err = setModel(ctx, call, name)
	}
	if err == nil && in.Update {
		err = call.Change("update the index of search by meaning", func() error { return updateIndex(ctx, call) })
	}
	if err != nil {
		return result, err
	}
	model, err := meaning.ModelOf(ctx, r)
	if errors.Is(err, meaning.ErrNoModel) {
		return result, nil
	} else if err != nil {
		return result, err
	}
	status, err := meaning.StatusOf(ctx, r, model)
	return meaningResult{model.Name, model.URL, status}, err
}

// setModel tries a model first, so that a slip of the hand does not empty the index.
func setModel(ctx context.Context, call *tool.Call, name string) error {
	if len(name) > maxModelName || strings.Contains(name, "://") || strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return tool.Errorf(tool.Invalid, "%.40q is no model's name; give one that `ollama list` shows, such as embeddinggemma", name)
	}
	r := record.Of(call)
	model, err := meaning.ModelNamed(ctx, r, name)
	if err != nil {
		return err
	}
	if err := model.Check(ctx); err != nil {
		return tool.Errorf(tool.Setup, "%w", err).
			WithFix("if the project's Ollama is elsewhere: ocx environment --ollama URL")
	}
	return call.Change("search by meaning with "+name, func() error { return meaning.SetModel(ctx, r, name) })
}

func updateIndex(ctx context.Context, call *tool.Call) error {
	told := time.Now()
	err := meaning.Update(ctx, record.Of(call), func(due int) {
		if time.Since(told) > 5*time.Second {
			told = time.Now()
			call.Progress("%d to go.", due)
		}
	})
	switch {
	case errors.Is(err, meaning.ErrNoModel):
		return tool.Errorf(tool.Setup, "%w", err).WithFix("ocx meaning MODEL")
	case err != nil:
		return tool.Errorf(tool.Setup, "%w", err)
	}
	return nil
}

func (r meaningResult) Show(p *tool.Page) {
	if r.Model == "" {
		p.Line("Search by meaning is off.")
		p.Next("ocx meaning MODEL", "switch it on, with an embedding model of the project's Ollama")
		return
	}
	p.Field("model", r.Model)
	p.Field("ollama", r.Ollama)
	p.Field("index", fmt.Sprintf("%d indexed, %d to go", r.Indexed, r.Due))
	if r.Refused > 0 {
		p.Field("pieces refused", r.Refused)
	}
	switch {
	case r.Trouble != "":
		p.Bad("The last update stopped: %s", r.Trouble)
		p.Next("ocx meaning --update", "try again now")
	case !r.Filled:
		p.Note("Searches are by words until the index has been filled.")
		p.Next("ocx meaning", "see how far it has come")
	default:
		p.Next("ocx search --meaning 'how do we sign in'", "search")
	}
}
