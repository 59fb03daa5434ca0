package tool_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/tool"
)

type nothing struct{}

func define[Out any](spec tool.Spec, fn func(*tool.Call) (Out, error)) *tool.Tool {
	return tool.Define(spec, func(_ context.Context, call *tool.Call, _ nothing) (Out, error) { return fn(call) })
}

// run calls a tool that has no inputs, and follows it.
func run(t *testing.T, called *tool.Tool, call *tool.Call) tool.Answer {
	t.Helper()
	args, err := called.Decode(nil)
	if err != nil {
		t.Fatal(err)
	}
	return called.Follow(t.Context(), call, tool.Local(call), args, called.Run(t.Context(), call, args))
}

func TestWhoMayCall(t *testing.T) {
	for _, test := range []struct {
		where  tool.Place
		door   string
		caller tool.Caller
		want   tool.Kind
	}{
		{tool.Server, tool.DoorHTTP, tool.Caller{Login: "ann", Letters: "oR"}, ""},
		{tool.Server, tool.DoorHTTP, tool.Caller{Login: "ann", Letters: "or"}, tool.Refused},
		{tool.Server, tool.DoorCLI, tool.Caller{Login: "ann"}, tool.Refused},
		{tool.Server, tool.DoorHTTP, tool.Caller{}, tool.Unauthenticated},
		{tool.Host, tool.DoorHTTP, tool.Caller{Login: "ann", Letters: "a"}, tool.Refused},
		{tool.Checkout, "", tool.Caller{Login: "ann", Letters: "a"}, tool.Refused},
		{tool.Host, tool.DoorCLI, tool.Caller{}, ""},
		{tool.Checkout, tool.DoorStdio, tool.Caller{}, ""},
	} {
		ran := false
		guarded := define(tool.Spec{Name: "stop", Needs: "aR", Where: test.where}, func(*tool.Call) (nothing, error) {
			ran = true
			return nothing{}, nil
		})
		answer := run(t, guarded, &tool.Call{Door: test.door, Caller: test.caller})
		if answer.Kind != test.want || ran != (test.want == "") || answer.Stopped != guarded.Withheld(test.door, test.caller) {
			t.Errorf("%+v: ran %v, answer %+v", test, ran, answer)
		}
	}
}

func TestDryRunReachesNestedCalls(t *testing.T) {
	made := 0
	inner := define(tool.Spec{Name: "inner"}, func(call *tool.Call) (nothing, error) {
		return nothing{}, call.Change("count", func() error { made++; return nil })
	})
	outer := define(tool.Spec{Name: "outer"}, func(call *tool.Call) (nothing, error) {
		return nothing{}, tool.Local(call).Call(t.Context(), "inner", nil, nil)
	})
	call := &tool.Call{Tools: []*tool.Tool{inner}, DryRun: true}
	want := tool.Answer{OK: true, Tool: "outer", Result: &nothing{}, DryRun: true, Changes: []string{"count"}}
	if diff := cmp.Diff(want, run(t, outer, call)); diff != "" || made != 0 {
		t.Errorf("made %d changes (-want +got):\n%s", made, diff)
	}
	call.DryRun = false
	if answer := run(t, outer, call); made != 1 || answer.Changes != nil {
		t.Errorf("made %d changes, answer %+v", made, answer)
	}
}

func TestNothingChanged(t *testing.T) {
	for _, test := range []struct {
		changesFirst bool
		kind         tool.Kind
		want         bool
	}{{false, tool.Conflict, true}, {true, tool.Conflict, false}, {false, tool.Unavailable, false}, {false, tool.Internal, false}} {
		answer := run(t, define(tool.Spec{}, func(call *tool.Call) (nothing, error) {
			if test.changesFirst {
				_ = call.Change("first", func() error { return nil })
			}
			return nothing{}, call.Change("second", func() error { return tool.Errorf(test.kind, "no") })
		}), &tool.Call{})
		if answer.NothingChanged() != test.want {
			t.Errorf("%+v: answer %+v", test, answer)
		}
	}
}

type waited struct {
	Lost     bool `json:"lost"`
	Followed bool `json:"followed"`
}

func (w *waited) Follow(context.Context, *tool.Call, tool.Remote, nothing) error {
	w.Followed = true
	if w.Lost {
		return tool.Errorf(tool.NotFound, "lost")
	}
	return nil
}

func (w waited) Failed() bool { return w.Followed }

func TestFollow(t *testing.T) {
	returning := func(w waited) *tool.Tool {
		return define(tool.Spec{}, func(*tool.Call) (waited, error) { return w, nil })
	}
	if answer := run(t, returning(waited{}), &tool.Call{}); !answer.OK || !answer.Failed() {
		t.Errorf("followed to bad news: %+v", answer)
	}
	if answer := run(t, returning(waited{}), &tool.Call{DryRun: true}); answer.Failed() {
		t.Errorf("a dry run was followed: %+v", answer)
	}
	if answer := run(t, returning(waited{Lost: true}), &tool.Call{}); answer.OK || answer.Result == nil || answer.NothingChanged() {
		t.Errorf("a failed wait must keep what was started: %+v", answer)
	}
	byPointer := define(tool.Spec{}, func(*tool.Call) (*waited, error) { return &waited{}, nil })
	if answer := run(t, byPointer, &tool.Call{}); !answer.Failed() {
		t.Errorf("a pointer result was not followed: %+v", answer)
	}
}

func TestPanicIsAnswered(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	answer := run(t, define(tool.Spec{}, func(*tool.Call) (nothing, error) { panic("oops") }), &tool.Call{})
	wantError(t, answer.Err(), tool.Internal, "oops")
}

func TestWrappedErrorKeepsKindAndFix(t *testing.T) {
	err := fmt.Errorf("opening: %w", tool.Errorf(tool.NotFound, "no page: %w", fs.ErrNotExist).WithFix("ocx %s", "patterns"))
	want := tool.Answer{Tool: "x", Kind: tool.NotFound, Stopped: "opening: no page: file does not exist", Fix: "ocx patterns"}
	if diff := cmp.Diff(want, tool.Stopped("x", err)); diff != "" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("(-want +got):\n%s", diff)
	}
	wantError(t, fs.ErrClosed, tool.Internal, "closed")
}

func TestFind(t *testing.T) {
	tools := []*tool.Tool{send}
	if got, err := tool.Find(tools, "send-run"); got != send {
		t.Errorf("by dashes: %v", err)
	}
	for _, name := range []string{"sned_run", "send"} {
		_, err := tool.Find(tools, name)
		wantError(t, err, tool.NotFound, "did you mean send_run?")
	}
}

func TestQuote(t *testing.T) {
	for _, word := range []string{"", "a/b.json", "it's $HOME *", "~", "a\nb"} {
		got, err := exec.Command("sh", "-c", "printf '[%s]' "+tool.Quote(word)).Output()
		if err != nil || string(got) != "["+word+"]" {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}
