package e2e

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/ocxtest"
	"ocx/internal/tools/console"
)

func TestConsoleListsWhatNobodyElseWillSeeTo(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	parent := p.Send(p.SignedIn(`case "$(cat)" in
		*'"objective":"a test"'*) ocx create 'exit 4' --pattern run/shell >&2;;
		*) echo my child ended;;
		esac`, "process.session=true", "process.deliveries=start", "process.reply=stdout", "process.ends=true"))
	p.Output(p.Send(p.Checkout(`echo x >f && fossil add f && fossil commit -m 'Add f' && { ocx create 'exit 5' --pattern run/shell --wait; true; }`)))
	p.Said(parent, "my child ended")

	result := ocxtest.Call[console.Result](p, "console")
	var got []string
	for _, run := range result.Runs {
		got = append(got, "open "+run.Run)
	}
	for _, end := range result.EndedBadly {
		got = append(got, end.Summary)
	}
	for _, c := range result.ToAudit {
		got = append(got, "audit "+c.Comment)
	}
	if diff := cmp.Diff([]string{"open " + parent, "exited 5", "audit Add f"}, got); diff != "" {
		t.Errorf("the console (-want +got):\n%s", diff)
	}
}
