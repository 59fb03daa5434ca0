package runs

import (
	"context"
	"fmt"
	"strings"

	"ocx/internal/gitmirror"
	"ocx/internal/tool"
)

// unseenWork returns a warning if the caller stands in a git working copy of the project, and that
// holds work which trunk lacks. Whatever goes wrong, there is only no warning.
func unseenWork(ctx context.Context, call *tool.Call, remote tool.Remote) string {
	here := gitmirror.WorkingCopyAt(call.Dir)
	if here == "" {
		return ""
	}
	commits := here.Commits(ctx)
	var answer struct {
		gitmirror.Standing
		Holding gitmirror.Holding `json:"holding"`
	}
	if len(commits) == 0 || remote.Call(ctx, "upstream", map[string][]string{"commits": commits}, &answer) != nil || !answer.Holding.Related {
		return ""
	}
	var work []string
	if n := answer.Holding.Lacking; n > 0 {
		work = append(work, gitmirror.Count(n, "commit")+" that trunk lacks")
	}
	if n := here.Uncommitted(ctx); n > 0 {
		work = append(work, gitmirror.Count(n, "uncommitted change"))
	}
	if len(work) == 0 {
		return ""
	}
	return fmt.Sprintf("The run starts from trunk, so it will not see some work in %s: %s. To bring that in, get it onto %s in %s, and run: ocx upstream --update",
		here, strings.Join(work, " and "), answer.Branch, answer.Upstream)
}
