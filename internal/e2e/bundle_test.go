//go:build long

package e2e

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

const fullComment = "Title\n\nIntent: i\nExpression: e\nDemonstrates: d"

// outsider returns a checkout of a clone that cannot reach the server, and its user's token.
func outsider(t *testing.T, p *ocxtest.Project) (*fossiltest.Dir, string) {
	p.AddUser("agent", "goi")
	clone := fossiltest.Clone(t, p.URL, "agent")
	clone.Run("remote", "off")
	return clone, ocxtest.Call[struct{ Token string }](p, "token", "agent").Token
}

// commitSaying commits one file with a comment and further options, and returns the check-in's hash.
func commitSaying(clone *fossiltest.Dir, name, content, comment string, options ...string) string {
	clone.Write(name, content)
	clone.Run("addremove")
	_, said, _ := strings.Cut(clone.Run(append([]string{"commit", "--hash", "-m", comment}, options...)...), "New_Version: ")
	return strings.Fields(said)[0]
}

func TestTheGuidesCommandsWork(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	clone, token := outsider(t, p)
	trunk := fossiltest.Checkout(t, p.Repo)
	trunk.User = p.Admin
	follow := func(title string) {
		t.Helper()
		guide := ocxtest.Call[struct{ Steps []struct{ Command string } }](p, "commit-and-sync-guide", "my work",
			"--title", title, "--intent", "i", "--expression", "e", "--demonstrates", "d", "--credentials", filepath.Join(p.Home, "agent.json"))
		script := ""
		for _, step := range guide.Steps {
			script += "{ " + step.Command + "; } || exit\n"
		}
		shell := exec.CommandContext(t.Context(), "sh", "-c", script)
		shell.Dir, shell.Env = clone.Path, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OCX_TOKEN=" + token}
		if out, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s\n%s", err, script, out)
		}
		if _, sender, branch := p.Checkin(strings.Replace(fullComment, "Title", title, 1)); sender != "agent" || branch != "my work" {
			t.Errorf("%q is from %q, on %q", title, sender, branch)
		}
	}
	text := strings.Repeat("A line that makes deltas worth their while.\n", 100)
	clone.Write("a.txt", text)
	clone.Write("empty", "")
	follow("It's $(first)")

	trunk.Commit(map[string]string{"theirs.txt": "old", "void": ""})
	trunk.Commit(map[string]string{"theirs.txt": "new"})
	commitSaying(clone, "a.txt", text+"two", fullComment)
	clone.Write("a.txt", text+"three")
	follow("Third")

	clone.Run("merge", "trunk")
	follow("Merge")
	ocxtest.Contains(t, trunk.Run("cat", "-r", "my work", "theirs.txt", "a.txt"), "new", "three")

	clone.Run("checkout", "trunk")
	clone.Write("late.txt", "begun on trunk")
	follow("Late")
}

func TestCommitAndSyncAnswersABundle(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	clone, token := outsider(t, p)
	clone.Write("ocx-tests.json", `{"tests":[{"name":"t","command":["true"]}]}`)
	ocx := func(args ...string) (a ocxtest.Answer) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), ocxtest.Binary, append([]string{"--json"}, args...)...)
		cmd.Dir, cmd.Env = clone.Path, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "USER=agent"}
		out, _ := cmd.Output() // The answer says how it went.
		ocxtest.Must(t, json.Unmarshal(out, &a))
		return a
	}
	ocxtest.Contains(t, ocx("commit-and-sync", "trunk", "Title", "i", "e", "d").Stopped, "never trunk")
	ocxtest.Contains(t, ocx("commit-and-sync", "work", "Title", "i", "e", "d").Stopped, "have not passed")
	ocx("test")
	var made struct{ Checkin, Bundle string }
	if a := ocx("commit-and-sync", "work", "Title", "i", "e", "d"); !a.OK || json.Unmarshal(a.Result, &made) != nil {
		t.Fatal(a.Stopped)
	}
	h := newHosted(t, p.URL)
	h.expect(h.call(token, "sync", fmt.Sprintf(`{"bundle":%q,"have":%q,"dry_run":true}`, made.Bundle, made.Checkin)), 200, `"hash":"`+made.Checkin)
	h.expect(h.call(token, "sync", fmt.Sprintf(`{"bundle":%q,"have":"abcdef12"}`, made.Bundle)), 200, "not_found")
	h.expect(h.call(token, "sync", fmt.Sprintf(`{"bundle":%q}`, made.Bundle)), 200, `"hash":"`+made.Checkin)
	h.expect(h.call(token, "sync", fmt.Sprintf(`{"bundle":%q}`, made.Bundle)), 200, `"pushed":[]`)
	h.expect(h.call(token, "sync", fmt.Sprintf(`{"bundle":%q}`, strings.Repeat("AAAA", 1800000))), 200, "larger than")
}

func TestABadBundleChangesNothing(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	clone, _ := outsider(t, p)
	export := func(branch, damage string) string {
		t.Helper()
		file := filepath.Join(t.TempDir(), "bundle")
		clone.Run("bundle", "export", file, "--standalone", "--branch", branch)
		db, err := sql.Open("sqlite3", file)
		ocxtest.Must(t, err)
		_, err = db.ExecContext(t.Context(), damage)
		ocxtest.Must(t, err)
		ocxtest.Must(t, db.Close())
		content, err := os.ReadFile(file)
		ocxtest.Must(t, err)
		return base64.StdEncoding.EncodeToString(content)
	}
	before, err := p.Repo.LastReceipt(t.Context())
	ocxtest.Must(t, err)
	refused := func(kind tool.Kind, why, bundle string) {
		t.Helper()
		p.Stops(kind, why, "sync", "--bundle", bundle, "--credentials", filepath.Join(p.Home, "agent.json"))
	}
	adding := func(content []byte) string {
		return fmt.Sprintf(`INSERT INTO bblob(uuid, sz, data) VALUES ('%s', 0, x'%x')`, artifact.Hash(content), xfer.Compress(content))
	}
	const none = "SELECT 1"
	good := commitSaying(clone, "a", "good", fullComment, "--branch", "work")
	refused(tool.Invalid, "not base64", "?")
	refused(tool.Invalid, "no bundle", "AAAA")
	refused(tool.Invalid, "no bundle", export("work", none)[:1000])
	for damage, why := range map[string]string{
		`UPDATE bconfig SET bcvalue = 'other'`:                                   "another project",
		`UPDATE bblob SET data = x'7fffffff789c'`:                                "the limit",
		`UPDATE bblob SET delta = blobid`:                                        "builds on",
		`UPDATE bblob SET uuid = '../a'`:                                         "no hash",
		`DELETE FROM bblob WHERE sz = 4`:                                         "builds on",
		`ALTER TABLE bblob ADD COLUMN slow AS (zeroblob(9))`:                     "plain tables",
		fmt.Sprintf(`UPDATE bblob SET data = x'%x'`, xfer.Compress([]byte("a"))): "does not match",
		`DROP TABLE bblob; CREATE VIEW bblob AS WITH RECURSIVE n(blobid) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n`: "plain tables",
	} {
		refused(tool.Invalid, why, export("work", damage))
	}
	refused(tool.Refused, "none of its new check-ins", export("work", adding([]byte("stray"))))
	refused(tool.Refused, "only check-ins", export("work", adding(ocxtest.Forum("agent", "", "Smuggled").Encode())))

	for i, c := range []struct {
		why, comment string
		options      []string
	}{
		{"no Demonstrates line", "Title\n\nIntent: i\nExpression: e", nil},
		{"as its author", fullComment, []string{"--user-override", p.Admin}},
		{"sets the tag release", fullComment, []string{"--tag", "release"}},
	} {
		branch := fmt.Sprint("bad", i)
		clone.Run("checkout", "trunk")
		commitSaying(clone, "b", branch, fullComment, "--branch", branch)
		commitSaying(clone, "b", c.why, c.comment, c.options...)
		refused(tool.Refused, c.why, export(branch, none))
	}
	clone.Run("checkout", "trunk")
	commitSaying(clone, "c", "on trunk", fullComment)
	refused(tool.Refused, "never trunk", export("trunk", none))

	if after, err := p.Repo.LastReceipt(t.Context()); err != nil || after != before {
		t.Errorf("the receipts went from %d to %d: %v", before, after, err)
	}
	p.Do("sync", "--bundle", export("work", none), "--credentials", filepath.Join(p.Home, "agent.json"))
	if hash, _, _ := p.Checkin(fullComment); hash != good {
		t.Errorf("the server has %q, not %s", hash, good)
	}
}
