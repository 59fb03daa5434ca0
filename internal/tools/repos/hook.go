package repos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// Hook has Fossil run export.
var Hook = tool.Define(tool.Spec{
	Name: "hook", Group: group, Needs: "s", Changes: true,
	Doc: "Have Fossil export to git after it receives something, in place of any old ocx2-hook command. Only a plain Fossil server needs this, and only if something reads the mirror's folder. Fossil runs hooks about once a minute.",
}, hook)

// Unhook undoes Hook.
var Unhook = tool.Define(tool.Spec{
	Name: "unhook", Group: group, Needs: "s", Changes: true,
	Doc: "Remove the hook that exports to git, and any old ocx2-hook command. Other hooks stay.",
}, func(ctx context.Context, call *tool.Call, _ struct{}) (hookResult, error) {
	return setHook(ctx, call, "")
})

// hookMark ends our hook's command.
const hookMark = " # ocx hook"

type hookResult struct {
	Command string `json:"command,omitempty" doc:"what Fossil now runs"`
	Removed int    `json:"removed" doc:"how many hooks were taken away"`
	Others  int    `json:"others" doc:"how many were left as they are"`
}

func hook(ctx context.Context, call *tool.Call, _ struct{}) (hookResult, error) {
	self, err := release.Lasting()
	if err == nil && strings.HasPrefix(filepath.Base(self), "ocx2-cgi") { // Under that name it only answers Fossil.
		self, err = exec.LookPath("ocx")
	}
	if err != nil {
		return hookResult{}, tool.Errorf(tool.Setup, "cannot find the ocx program: %w", err).WithFix("on the server: ocx hook -R REPOSITORY")
	}
	// Fossil holds its write lock until the hook ends, so the export goes on by itself.
	command := fmt.Sprintf("cat >/dev/null; PATH=%s %s export -R %s >/dev/null 2>&1 &",
		tool.Quote(os.Getenv("PATH")), tool.Quote(self), tool.Quote(record.Of(call).Repo.Path))
	// To Fossil, a % and the letter after it are a variable.
	return setHook(ctx, call, strings.ReplaceAll(command, "%", "%''")+hookMark)
}

// setHook takes our hooks out of Fossil's list, and adds command, unless that is empty.
func setHook(ctx context.Context, call *tool.Call, command string) (hookResult, error) {
	repo := record.Of(call).Repo
	hooks, err := readHooks(ctx, repo)
	if err != nil {
		return hookResult{}, err
	}
	before := len(hooks)
	hooks = slices.DeleteFunc(hooks, func(h map[string]any) bool {
		text, _ := h["cmd"].(string)
		return strings.HasSuffix(text, hookMark) || strings.Contains(text, "ocx2-hook")
	})
	result, what := hookResult{Command: command, Removed: before - len(hooks), Others: len(hooks)}, "remove the hook that exports to git"
	if command != "" {
		hooks, what = append(hooks, map[string]any{"cmd": command, "type": "after-receive", "seq": 10}), "set the hook that exports to git"
	} else if result.Removed == 0 {
		return result, nil
	}
	list, err := json.Marshal(hooks)
	if err != nil {
		return result, err
	}
	return result, call.Change(what, func() error { return repo.SetConfig(ctx, map[string]string{"hooks": string(list)}) })
}

func readHooks(ctx context.Context, repo *fossil.Repo) (hooks []map[string]any, err error) {
	list, err := repo.Config(ctx, "hooks")
	if err == nil && json.Unmarshal([]byte(cmp.Or(list, "[]")), &hooks) != nil {
		err = tool.Errorf(tool.Setup, "the repository's setting hooks is no list of hooks").WithFix("fossil hook delete all -R %s", tool.Quote(repo.Path))
	}
	return hooks, err
}

func (r hookResult) Show(p *tool.Page) {
	switch {
	case r.Command != "":
		p.Good("Fossil now exports to git after it receives something.")
		p.Field("command", r.Command)
	case r.Removed > 0:
		p.Good("Fossil no longer exports to git.")
	default:
		p.Line("Fossil has no hook that exports to git.")
	}
}
