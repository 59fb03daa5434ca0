package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
)

// Withheld says why the caller cannot use the tool at that door, or "" if they can.
func (t *Tool) Withheld(door string, caller Caller) string {
	if err := t.Admit(door, caller); err != nil {
		return err.Error()
	}
	return ""
}

// Admit is [Tool.Withheld] as an error. Letters are checked for server tools
// only: a caller's own machine cannot know them, and the server judges whatever
// a host or checkout tool sends it.
func (t *Tool) Admit(door string, caller Caller) error {
	switch {
	case t.Foreground && door == DoorStdio:
		return Errorf(Refused, "%s needs a terminal or a process of its own", t.Name).
			WithFix("at a command line: ocx %s", t.Command())
	case t.Where != Server && (door == DoorCLI || door == DoorStdio):
		return nil
	case t.Where == Checkout:
		return Errorf(Refused, "%s works in your own checkout, which the server cannot reach", t.Name).
			WithFix("in a checkout: ocx %s", t.Command())
	case t.Where == Host:
		return Errorf(Refused, "%s works on your own machine, which the server cannot reach", t.Name).
			WithFix("at a command line: ocx %s", t.Command())
	}
	return t.Permit(caller)
}

// Permit fails unless the caller holds one of the letters that the tool needs.
func (t *Tool) Permit(caller Caller) error {
	switch {
	case t.Needs == "" || caller.Has(t.Needs):
		return nil
	case caller.Login == "":
		return Errorf(Unauthenticated, "%s needs a login with the capability %s, and nobody is signed in", t.Name, t.Letters()).
			WithFix("sign in, or give ocx --credentials FILE")
	default:
		return Errorf(Refused, "%s needs the capability %s, which %s does not have", t.Name, t.Letters(), caller.Login).
			WithFix("ask an administrator of the project to give %s the capability %s", caller.Login, t.Letters())
	}
}

// Letters writes Needs for people, as in "a or R".
func (s Spec) Letters() string { return oneOf(strings.Split(s.Needs, "")) }

// Run checks that the caller may use the tool, and runs it in this process. The
// tool gets a copy of call, so one Call may serve many runs.
func (t *Tool) Run(ctx context.Context, call *Call, args Args) (answer Answer) {
	own := *call
	own.DryRun = call.DryRun || args.DryRun
	own.tool, own.changes = t.Name, &changeList{parent: call.changes}
	own.OnHost = args.onHost
	if err := t.Admit(call.Door, call.Caller); err != nil && !own.OnHost {
		return own.answer(nil, err)
	}
	// Unanswered, a panic would look like a lost connection, which nodes retry for ever.
	defer func() {
		if p := recover(); p != nil {
			slog.Error("a tool panicked", "tool", t.Name, "panic", p, "stack", string(debug.Stack()))
			answer = own.answer(nil, Errorf(Internal, "%s met a bug in OCX: %v", t.Name, p))
		}
	}()
	return own.answer(t.run(ctx, &own, args.in))
}

// Follow lets the result of a successful call, unless it was a dry run, wait
// for what the call started. If the wait fails, the answer keeps the result,
// since what was started goes on.
func (t *Tool) Follow(ctx context.Context, call *Call, remote Remote, args Args, answer Answer) Answer {
	if !answer.OK || answer.DryRun {
		return answer
	}
	if err := t.follow(ctx, call, remote, args.in, answer.Result); err != nil {
		stopped := Stopped(t.Name, err)
		stopped.Result = answer.Result
		return stopped
	}
	return answer
}

// Local returns a Remote that runs call.Tools in this process, as call's
// caller. Values pass through JSON, as they do on the wire.
func Local(call *Call) Remote { return local{call} }

type local struct{ call *Call }

func (l local) Call(ctx context.Context, name string, in, out any) error {
	t, err := Find(l.call.Tools, name)
	if err != nil {
		return err
	}
	body, err := json.Marshal(in)
	if err != nil {
		return fmt.Errorf("encoding the input of %s: %w", name, err)
	}
	args, err := t.Decode(body)
	if err != nil {
		return err
	}
	answer := t.Follow(ctx, l.call, l, args, t.Run(ctx, l.call, args))
	if !answer.OK || out == nil {
		return answer.Err()
	}
	if body, err = json.Marshal(answer.Result); err != nil {
		return fmt.Errorf("encoding the result of %s: %w", name, err)
	}
	return json.Unmarshal(body, out)
}
