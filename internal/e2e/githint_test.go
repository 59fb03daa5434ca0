package e2e

import (
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

func TestGitHabitsGetHintsThatWork(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	run := p.Send(p.Checkout(`set -e
		obey() { if hint=$(git "$@" 2>&1); then exit 9; fi; eval "$(printf '%s\n' "$hint" | tail -n +2)"; }
		echo one >a.txt; echo two >"b c.txt"
		obey status; obey add "b c.txt"; obey add -A; obey --no-pager diff
		obey commit -m "It's first" -m 'Body.'
		echo more >>a.txt; obey -C . commit -am Second
		obey push; obey log --oneline; obey show
		obey mv a.txt d.txt; obey rm "b c.txt"; obey commit -m Third; obey ls-files
		echo spoilt >d.txt; obey checkout -- d.txt; echo spoilt >d.txt; obey restore d.txt; grep -q more d.txt

		# Git itself still works: outside the checkout, in a repository inside it, and where it needs none.
		git init -q ../lib; git -C ../lib -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m 'From git'
		git clone -q ../lib vendor; (cd vendor; git log --format=%s)
		git clone -q --bare ../lib cache; (cd cache; git log --format='bare %s')`, `process.branches=["$$process_user$$"]`))
	ocxtest.Contains(t, p.Output(run), "EXTRA", "+one", "+more", "Second", "\nFrom git\nbare From git")
	for _, comment := range []string{"It's first\n\nBody.", "Second", "Third"} {
		if _, sender, branch := p.Checkin(comment); !strings.HasPrefix(sender, "run-") || branch != sender {
			t.Errorf("%q is from %q, on %q", comment, sender, branch)
		}
	}
}
