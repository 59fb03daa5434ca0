package checkout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

var guideTool = tool.Define(tool.Spec{
	Name: "commit_and_sync_guide", Group: outsideGroup,
	Doc: "Give the shell commands that commit the work in your own clone and get it to the server, with no Fossil password and no ocx. " +
		"In a run's checkout, a commit pushes itself.",
}, guide)

type guideInput struct {
	Branch       string `json:"branch" doc:"your working branch, never trunk"`
	Title        string `json:"title,omitempty" doc:"one line: what the check-in does"`
	Intent       string `json:"intent,omitempty" doc:"one line: why it was made, and who or what asked for it"`
	Expression   string `json:"expression,omitempty" doc:"one line: what changed, and where"`
	Demonstrates string `json:"demonstrates,omitempty" doc:"one line: the test that shows that it works"`
}

type guideResult struct {
	Steps []guideStep `json:"steps" doc:"to run in order, in one shell, in your checkout; stop at one that fails"`
}

type guideStep struct {
	Does    string `json:"does"`
	Command string `json:"command"`
}

func guide(_ context.Context, call *tool.Call, in guideInput) (guideResult, error) {
	branch, branchErr := workingBranch(in.Branch)
	comment, err := description{
		cmp.Or(in.Title, "TITLE"), cmp.Or(in.Intent, "WHY"), cmp.Or(in.Expression, "WHAT CHANGED"), cmp.Or(in.Demonstrates, "THE TEST"),
	}.comment()
	branch = tool.Quote(branch)
	// Fossil wants a user that the clone knows, even when it is given the author. Every clone knows nobody.
	return guideResult{[]guideStep{
		{"Move to your branch, if it exists. Otherwise the commit starts it.", fmt.Sprintf(
			`work=$(mktemp -d); start=; if [ "$(fossil branch current)" = %[1]s ]; then :; `+
				`elif fossil branch list | sed 's/^[ *#]*//' | grep -qxF %[1]s; then fossil update --nosync --user nobody %[1]s; else start=yes; fi`, branch)},
		{"Add new files and drop deleted ones. Fossil does not read .gitignore, so look at what it lists.", "fossil addremove --dotfiles"},
		{"Once the tests pass, commit as the login that will call sync. Replace any words in capitals.", fmt.Sprintf(
			`fossil commit --nosync --no-prompt --no-warnings --hash --user nobody --user-override %s ${start:+--branch %s} -m %s`,
			tool.Quote(cmp.Or(call.Caller.Login, "LOGIN")), branch, tool.Quote(comment))},
		{"Bundle the branch.", fmt.Sprintf(`fossil bundle export "$work/out" --standalone --branch %s && base64 <"$work/out" >"$work/out.txt"`, branch)},
		{"Give that text to sync as bundle. This does so with your token in OCX_TOKEN, and asks for later check-ins.", strings.Join([]string{
			`printf 'Authorization: Bearer %s' "$OCX_TOKEN" | curl -sS -H @- -o "$work/answer" --data-urlencode "bundle@$work/out.txt"`,
			`-d "have=$(fossil info | awk '/^checkout:/ {print $2}')"`, tool.Quote(call.URL + protocol.ToolPath + "/sync?json=true"),
			`&& cut -c-1000 "$work/answer" && grep -q '^{"ok":true' "$work/answer"`,
		}, " ")},
		{"Take in the later check-ins, if the answer has a bundle.",
			`sed -n 's/.*"bundle":"\([^"]*\)".*/\1/p' "$work/answer" | base64 -d >"$work/in" && ` +
				`{ [ ! -s "$work/in" ] || fossil bundle import "$work/in" --publish --user nobody; } && rm -r "$work"`},
	}}, cmp.Or(branchErr, err)
}

func (r guideResult) Show(p *tool.Page) {
	for _, step := range r.Steps {
		p.Note("# %s", step.Does)
		p.Text(step.Command)
	}
}
