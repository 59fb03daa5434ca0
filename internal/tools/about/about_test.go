package about

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/tool"
)

func idle(context.Context, *tool.Call, struct{}) (struct{}, error) { return struct{}{}, nil }

func call(t *testing.T, name string, in, out any) error {
	return tool.Local(&tool.Call{
		Door:   tool.DoorHTTP,
		Caller: tool.Caller{Login: "ann", Letters: "o"},
		Tools: []*tool.Tool{
			tool.Define(tool.Spec{Name: "up", Where: tool.Host}, idle),
			tool.Define(tool.Spec{Name: "secret", Needs: "a"}, idle),
			List, Describe, Echo,
		},
	}).Call(t.Context(), name, in, out)
}

func TestListSaysWhatIsWithheld(t *testing.T) {
	var atHome vantage
	if err := atHome.Prepare(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	for from, want := range map[vantage][]string{{}: {"list", "describe", "echo"}, atHome: {"up", "list", "describe", "echo"}} {
		var result listResult
		if err := call(t, "list", from, &result); err != nil {
			t.Fatal(err)
		}
		var offered []string
		for _, row := range tool.Show(result).Blocks[0].Rows {
			offered = append(offered, row[1])
		}
		if diff := cmp.Diff(want, offered); diff != "" || len(result.Tools) != 5 {
			t.Errorf("%+v: %d tools (-want +got):\n%s", from, len(result.Tools), diff)
		}
	}
}

func TestDescribe(t *testing.T) {
	var all, one describeResult
	if err := call(t, "describe", nil, &all); err != nil || len(all.Tools) != 5 || all.Answer.Properties["stopped"] == nil {
		t.Errorf("all: %+v, %v", all, err)
	}
	if err := call(t, "describe", describeInput{Tool: "echo", vantage: vantage{AtHome: true}}, &one); err != nil || len(one.Tools) != 1 {
		t.Fatalf("one: %+v, %v", one, err)
	}
	if echo := one.Tools[0]; echo.Input.Properties["word"].Description != "any text" || echo.Result.Properties["login"] == nil {
		t.Errorf("echo: %+v", echo)
	}
	showsSchema := func(b tool.Block) bool { return b.Label == "Input" && strings.Contains(b.Text, "any text") }
	if !slices.ContainsFunc(tool.Show(one).Blocks, showsSchema) || slices.ContainsFunc(tool.Show(all).Blocks, showsSchema) {
		t.Error("people should see the schemas of one tool, but not of all")
	}
	if err := call(t, "describe", describeInput{Tool: "ehco"}, nil); tool.KindOf(err) != tool.NotFound {
		t.Errorf("unknown tool: %v", err)
	}
}

func TestEcho(t *testing.T) {
	var got echoResult
	err := call(t, "echo", echoInput{Word: "<é>\r\n", Value: "v"}, &got)
	if want := (echoResult{Word: "<é>\r\n", Value: "v", Login: "ann", Letters: "o"}); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}
