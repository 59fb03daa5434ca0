package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/chat"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

const (
	maxTries = 3 // of one request, while the server fails
	maxSlips = 3 // replies in a row that are of no use

	// voice begins what the loop itself tells the model.
	voice = "OCX: "
)

var errNoRoom = errors.New("the task and the tools do not fit in the model's context")

// A turn is the work on one task.
type turn struct {
	*Agent
	draft   conversation // becomes the agent's with each step, so a task that gets no reply leaves no trace
	step    int
	slips   int
	repeats repeats
}

// turn works on a task, and posts the model's last words.
func (a *Agent) turn(ctx context.Context, task string) error {
	t := &turn{Agent: a, draft: a.talk.clone()}
	t.draft.begin(task)
	for t.step = 1; t.step <= a.Steps; t.step++ {
		words, err := t.take(ctx)
		if err != nil {
			return err
		}
		a.talk = t.draft.clone()
		if err := a.talk.save(a.Conversation); err != nil {
			return err
		}
		if words != "" {
			return a.post(ctx, words)
		}
	}
	return fmt.Errorf("the model used all of its %d steps and did not finish; allow more, or give it a smaller task", a.Steps)
}

// take takes one step, and returns the last words if that ends the turn.
func (t *turn) take(ctx context.Context) (string, error) {
	reply, err := t.ask(ctx)
	if chat.Is(err, chat.BrokenCall) {
		return "", t.slip(reply, err.Error(), "Make the call again, with valid JSON.")
	} else if err != nil {
		return "", err
	}
	broken := t.interpret(&reply)
	t.print(line{Step: t.step, Reply: lineOf(reply)})
	switch {
	case len(reply.Calls) > 0:
		t.slips = 0
		return "", t.answer(ctx, reply)
	case reply.Full:
		return "", t.slip(reply, "the reply ran out of room", "Be brief, and make large changes in several calls.")
	case broken != nil:
		return "", t.slip(reply, "the call is not valid JSON: "+broken.Error(), `Make it again, as {"name": TOOL, "arguments": {...}}.`)
	case reply.Text == "":
		return "", t.slip(reply, "the reply was empty", "A call is lost if its JSON is broken or its tool does not exist. "+
			"Call one of "+t.toolNames()+", or say in words that you are done.")
	}
	t.draft.add(reply.Message)
	return reply.Text, nil
}

// interpret finds the thinking and the calls that the server left in a reply's text, and gives each
// call an id. It returns what is wrong with a call that it cannot read.
func (t *turn) interpret(reply *chat.Reply) (broken error) {
	thinking, text := splitThinking(reply.Text)
	reply.Thinking, reply.Text = cmp.Or(reply.Thinking, thinking), text
	if len(reply.Calls) == 0 {
		reply.Text, reply.Calls, broken = callsIn(text, func(name string) bool { return t.offer.Lookup(name) != nil })
	}
	for i, call := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(call.ID, rand.Text()[:9]) // Mistral's templates take no other length.
	}
	return broken
}

// ask gets the model's reply to as much of the conversation as fits.
func (t *turn) ask(ctx context.Context) (chat.Reply, error) {
	system := chat.Message{Role: chat.System, Text: t.System}
	fixed := size(system) + size(t.tools)
	for tries := 1; ; {
		// The last quarter is for the reply.
		if done := t.draft.shorten(t.window*3/4 - fixed); done != (shortening{}) {
			t.print(line{Step: t.step, Shortened: &done})
		}
		sent := fixed + size(t.draft.Messages)
		if sent >= t.window {
			return chat.Reply{}, fmt.Errorf("%w; shorten the task, or give the model more than the %d tokens asked for, if it can hold them", errNoRoom, t.Context)
		}
		reply, err := t.model.Ask(ctx, slices.Concat([]chat.Message{system}, t.draft.shown()), t.tools)
		switch {
		case chat.Is(err, chat.TooLong):
			t.window = sent
		case chat.Is(err, chat.Passing) && tries < maxTries:
			t.print(line{Step: t.step, Failed: err.Error()})
			if err := retry.Sleep(ctx, t.pause<<(tries-1)); err != nil {
				return reply, err
			}
			tries++
		default:
			t.measure(sent, reply)
			return reply, err
		}
	}
}

// measure corrects the window by what a prompt of that many bytes cost. It only ever narrows it,
// since some servers leave what they had cached out of their count.
func (a *Agent) measure(sent int, reply chat.Reply) {
	tokens := a.Context
	if reply.Full {
		tokens = reply.Input + reply.Output // The server holds less than it was thought to.
	}
	if reply.Input > 0 {
		a.window = min(a.window, sent*tokens/reply.Input)
	}
}

// answer runs a reply's calls, in order.
func (t *turn) answer(ctx context.Context, reply chat.Reply) error {
	t.draft.add(reply.Message)
	for _, call := range reply.Calls {
		times := t.repeats.count(call)
		if times >= maxRepeats {
			return fmt.Errorf("the model repeats itself: it made the same call of %s %d times, with nothing changed in between", call.Name, times)
		}
		answer := t.call(ctx, call, times)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		t.print(line{Step: t.step, Answer: &answer})
		var text strings.Builder
		if err := answer.WriteJSON(&text); err != nil {
			return fmt.Errorf("encoding the answer of %s: %w", call.Name, err)
		}
		call.Arguments = ""
		t.draft.add(chat.Message{Role: chat.Result, Answers: call, Text: abridge(strings.TrimSpace(text.String()), t.window/3)})
	}
	return nil
}

func (t *turn) call(ctx context.Context, call chat.Call, times int) tool.Answer {
	if times > freeRepeats {
		return tool.Stopped(call.Name, tool.Errorf(tool.Refused, "you are repeating yourself: this is the same call as before, and nothing has changed").
			WithFix("do something else, or say in words why you cannot go on"))
	}
	answer := t.offer.Call(ctx, call.Name, json.RawMessage(call.Arguments))
	t.repeats.ran(call, answer.OK, answer.OK && t.offer.Lookup(call.Name).Changes)
	return answer
}

// slip tells the model why its reply was of no use, unless it has been told too often.
func (t *turn) slip(reply chat.Reply, why, advice string) error {
	if t.slips++; t.slips >= maxSlips {
		return fmt.Errorf("the model gave %d replies in a row that were of no use; of the last, %s", t.slips, why)
	}
	told := voice + why + ". " + advice
	t.print(line{Step: t.step, Told: told})
	// Some templates insist that the user and the model speak in turn.
	t.draft.add(chat.Message{Role: chat.Assistant, Text: abridge(cmp.Or(reply.Text, "(nothing)"), t.window/8)})
	t.draft.add(chat.Message{Role: chat.User, Text: told})
	return nil
}

func (a *Agent) toolNames() string {
	var names []string
	for _, t := range a.tools {
		names = append(names, t.Name)
	}
	return strings.Join(names, ", ")
}
