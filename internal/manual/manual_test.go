package manual_test

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/manual"
	"ocx/internal/tool"
)

type input struct {
	Verdict string `json:"verdict" choices:"pass,fail" doc:"as <judged>, or 'a<b'"`
	Login   string `json:"login,omitempty" alias:"node"`
	Page    string `json:"page" arg:"hidden"`
}

type result struct {
	Posts []struct {
		Hash string `json:"hash" doc:"its name"`
	} `json:"posts"`
}

func TestTools(t *testing.T) {
	audit := tool.Define(tool.Spec{Name: "audit", Group: "Review", Doc: "Judge `a<b`.", Needs: "aR", Changes: true},
		func(context.Context, *tool.Call, input) (result, error) { return result{}, nil })
	const want = `
| Group | Tools |
|---|---|
| Review | [audit](#audit) |

## Review tools

### audit

Judge ~a<b~.

~~~
ocx audit pass|fail [--login LOGIN]
~~~

Runs on the server. Needs the capability a or R.

| Input | Command line | Type | Meaning |
|---|---|---|---|
| ~verdict~ | ~pass\|fail~ | string, required | as \<judged>, or 'a\<b' |
| ~login~ | ~--login LOGIN~ | string | also --node |

| Result | Type | Meaning |
|---|---|---|
| ~posts~ | list of object |  |
| ~posts[].hash~ | string | its name |
`
	_, got, _ := strings.Cut(string(manual.Tools([]*tool.Tool{audit})), "## All tools\n")
	if diff := cmp.Diff(strings.ReplaceAll(want, "~", "`"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
