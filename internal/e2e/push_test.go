package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestCommitFromARun(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	// The later check-ins travel as deltas, and the last push takes several rounds.
	run := p.Send(p.Checkout(`set -e
		seq 20000 > big; printf 'a\r\n' > crlf; head -c 3000 /dev/urandom > binary; echo x > .dotfile; ln -s big link
		fossil addremove; fossil commit -m first
		echo more >> big; fossil commit -m second
		fossil settings max-upload 1000
		for i in 1 2 3; do head -c 20000 /dev/urandom > f$i; echo $i >> big; fossil add f$i; fossil commit --nosync -m "offline $i"; done
		fossil sync
		grep -aq project-code ../clone
		! grep -aq last-sync-pw ../clone`))
	p.Output(run)
	for _, comment := range []string{"first", "second", "offline 3"} {
		if _, sender, branch := p.Checkin(comment); sender != "run-"+run[:8] || branch != "trunk" {
			t.Errorf("%s came from %q on %q", comment, sender, branch)
		}
	}
	if e, _ := p.Ended(run); e.Workspace != protocol.Removed {
		t.Errorf("workspace: %s", e.Workspace)
	}
	if phantoms := p.Query(`SELECT rid FROM phantom`); len(phantoms) > 0 {
		t.Errorf("the run left %d phantoms", len(phantoms))
	}
	got := p.Output(p.Do("create", "tail -n 1 big; readlink link; ls -A | grep -c .", "--pattern", "run/shell"))
	if got != "3\nbig\n9\n" {
		t.Errorf("the next checkout holds %q", got)
	}
}

func TestPushWithItsOwnCluster(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	// A clone that has made a cluster offers only that, and no longer what it lists.
	run := p.Send(p.Checkout(`set -e
		for i in $(seq 150); do echo $i > f$i; done
		fossil addremove >/dev/null; fossil commit --nosync -m clustered
		fossil rebuild --cluster --quiet; fossil sql 'DELETE FROM unsent'
		test "$(fossil sql "SELECT count(*) FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'cluster'")" = 1
		fossil push 2>&1; fossil sync 2>&1`))
	if out := p.Output(run); strings.Contains(out, "Error") {
		t.Errorf("the push complained:\n%s", out)
	}
	if hash, _, _ := p.Checkin("clustered"); hash == "" {
		t.Error("the check-in did not arrive")
	}
	if found := p.Query(`SELECT rid FROM phantom UNION SELECT rid FROM tagxref JOIN tag USING (tagid) JOIN blob USING (rid)
		JOIN rcvfrom r USING (rcvid) JOIN user u ON u.uid = r.uid WHERE tagname = 'cluster' AND login GLOB 'run-*' AND rcvid <=
		(SELECT rcvid FROM blob JOIN event ON objid = rid WHERE comment = 'clustered')`); len(found) > 0 {
		t.Errorf("the run's cluster or a phantom is on the server: %v", found)
	}
}

func TestTheDoorRefuses(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	post := string(ocxtest.Forum(p.Admin, "", p.RunText(p.Shell("true"))).Encode())
	const change = "echo x > x; fossil add x; "
	for name, c := range map[string]struct{ script, says string }{
		"trunk":          {change + "fossil commit -m m", "may commit only to work-*"},
		"another's name": {change + "fossil commit -m m --branch work-a --user-override admin", `names "admin" as its author`},
		"a tag":          {change + "fossil commit -m m --branch work-a --tag trunk", "sets the tag trunk"},
		"a later tag":    {"fossil tag add release trunk; fossil push", "changes the tag release"},
		"the future":     {change + "fossil commit -m m --branch work-a --date-override 2099-01-01", "in the future"},
		"a pattern":      {"echo '{}' | fossil wiki commit run/shell; fossil push", "closed to runs"},
		"a tech-note":    {"echo x | fossil wiki create note --technote now; fossil push", "technote"},
		"a post as file": {`printf %s "$POST" > x; fossil add x; fossil commit -m m --branch work-a`, "which was refused"},
		"a shared file":  {"echo x > x; fossil uv add x; fossil uv sync", ""},
		"settings":       {"fossil config push all", "no unversioned files, settings"},
		"passwords":      {"fossil config pull user; fossil sql \"SELECT 'hashes=' || count(*) FROM user WHERE login = 'node' AND length(pw) = 40\"", "hashes=0"},
	} {
		t.Run(name, func(t *testing.T) {
			layers := p.Checkout(c.script+"; true", `process.branches=["work-*"]`)
			layers.Process.Env = map[string]string{"POST": post}
			run := p.Send(layers)
			e, out := p.Ended(run)
			ocxtest.Contains(t, out.Stdout+out.Stderr, c.says)
			if got := p.Query(`SELECT type FROM event JOIN blob ON objid = rid JOIN rcvfrom r USING (rcvid) JOIN user u ON u.uid = r.uid
				WHERE login = ?`, "run-"+run[:8]); len(got) > 0 {
				t.Errorf("the server took %v", got)
			}
			if strings.Contains(c.script, "commit -m") && !strings.HasPrefix(e.Workspace, "kept") {
				t.Errorf("the refused work's workspace was %s", e.Workspace)
			}
		})
	}
	if has, err := p.Repo.Has(t.Context(), artifact.Hash([]byte(post))); has || err != nil {
		t.Errorf("the file that is a post is on the server: %t, %v", has, err)
	}
	if tables := p.Query(`SELECT name FROM sqlite_schema WHERE name = 'unversioned'`); len(tables) > 0 && len(p.Query(`SELECT name FROM unversioned`)) > 0 {
		t.Error("the unversioned file is on the server")
	}
}

func TestARefusalSaysHowToGoOn(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	run := p.Do("create", `echo x > x; fossil add x; fossil commit -m lost > ~/said 2>&1
		echo page | fossil wiki create notes; fossil push
		eval "$(grep -m 1 '^ *fossil checkout' ~/said | sed s/MESSAGE/found/)"`, "--pattern", "run/shell")
	out := p.Output(run)
	if _, _, branch := p.Checkin("found"); branch != "run-"+run[:8] {
		t.Errorf("the advice led to a check-in on %q:\n%s", branch, out)
	}
	if got := p.Query(`SELECT comment FROM event WHERE type = 'w' AND user GLOB 'run-*'`); len(got) != 1 {
		t.Errorf("a refused check-in held up a wiki page: %v", got)
	}
	if e, _ := p.Ended(run); e.Workspace != protocol.Removed {
		t.Errorf("workspace: %s", e.Workspace)
	}
}

func TestARunWithNoPasswordIsNobody(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	layers := p.Checkout(`echo x > x; fossil add x; fossil commit --nosync -m m; fossil push; ocx --json post $OCX_RUN hello`)
	layers.Workspace = append(layers.Workspace[:1], layers.Workspace[2:]...)
	e, out := p.Ended(p.Send(layers))
	ocxtest.Contains(t, out.Stdout, `"password"`, `"unauthenticated"`)
	kept := regexp.MustCompile(`^kept (\S+):`).FindStringSubmatch(e.Workspace)
	if kept == nil {
		t.Fatalf("workspace: %s", e.Workspace)
	}
	if _, err := os.Stat(kept[1] + "/tree/x"); err != nil {
		t.Error(err)
	}
}
