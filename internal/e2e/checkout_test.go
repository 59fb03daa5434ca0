package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestARunSavesOnItsOwnBranch(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	objective := "Mend it.\n\n" + strings.Repeat("At length. ", 30) + "The end."
	sets := []string{`process.user="mender"`, `process.branches=["$$process_user$$*"]`, `process.env={"OCX_TEST":"echo $$ > out.log; ls *.txt"}`}
	run := p.Do("create", objective, "--pattern", p.Pattern(p.Checkout(`set -e
		ocx --json context
		ocx edit .gitignore '' '*.log'; ocx edit a.txt '' one
		ocx save First i e d 2>&1 && exit 1
		ocx test; ocx --json save First i e d
		ocx edit a.txt one two; ocx test; ocx save Second i e d`, sets...)))
	ocxtest.Contains(t, p.Output(run), "The end.", `"branch":"mender"`, "have not passed", `"sender":"mender"`)

	// A later run of the same user starts on trunk, and goes on with the branch.
	ocxtest.Contains(t, p.Output(p.Send(p.Checkout(`set -e
		ocx edit .gitignore '' '*.log'; ocx edit b.txt '' more; ocx test
		ocx save Third i e d 2>&1 && exit 1
		ocx test; ocx save Third i e d; fossil ls -r mender; cat a.txt`, sets...))), "earlier work on mender", "a.txt\nb.txt\ntwo")
	for _, title := range []string{"First", "Second", "Third"} {
		if _, sender, branch := p.Checkin(title + "\n\nIntent: i\nExpression: e\nDemonstrates: d"); sender != "mender" || branch != "mender" {
			t.Errorf("%s is from %q, on %q", title, sender, branch)
		}
	}
}

func TestSaveTellsWhatTheServerTook(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	const script = "ocx edit a.txt '' one; ocx --json save Title i e d; true"
	free, barred := p.Send(p.Checkout(script)), p.Send(p.Checkout(script, `process.branches=["elsewhere"]`))
	ocxtest.Contains(t, p.Output(free), `"ok":true`, "defines no tests", `"branch":"run-`+free[:8])
	ocxtest.Contains(t, p.Output(barred), `"kind":"refused"`, "the server did not take it", "may commit only to elsewhere")
}

func TestWikiEditsAtOnceAllLand(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.Do("wiki-edit", "Notes", "", "start\r\n")
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			if a := p.Try("wiki-edit", "Notes", "", fmt.Sprintln("line", i)); !a.OK {
				t.Error(a.Stopped)
			}
		})
	}
	edits.Wait()
	page := ocxtest.Call[struct{ Text, Sender string }](p, "wiki-read", "Notes")
	if strings.Count(page.Text, "line") != 8 || !strings.HasPrefix(page.Text, "start\n") || page.Sender != p.Admin {
		t.Errorf("the page is %+v", page)
	}
	p.Stops(tool.Conflict, "nearest text is in lines 1 to 1", "wiki-edit", "Notes", "starts", "x")
	p.Stops(tool.Invalid, "single spaces", "wiki-edit", "two  spaces", "", "x")

	if a := p.Try("wiki-edit", "run/shell", "", "planted", p.AddUser("lee", "jk")); !a.OK {
		t.Fatal(a.Stopped)
	}
	p.Stops(tool.Conflict, "would vouch for all of it", "wiki-edit", "run/shell", "", "a note")
}

func TestUnversionedFilesAreReplacedKnowingly(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	builder, encode := p.AddUser("builder", "oy"), base64.StdEncoding.EncodeToString
	type file struct{ Hash, Content string }
	first := ocxtest.Call[file](p, "unversioned-put", "bin/a", encode([]byte("\x00one")), builder)
	p.Stops(tool.Conflict, "that you did not name", "unversioned-put", "bin/a", "AAAA", builder)
	p.Stops(tool.Invalid, "not base64", "unversioned-put", "bin/b", "?", builder)
	p.Stops(tool.Invalid, "cannot name", "unversioned-put", "../b", "AAAA", builder)

	won := make(chan string, 6)
	var puts sync.WaitGroup
	for i := range cap(won) {
		puts.Go(func() {
			content := encode([]byte{byte(i)})
			if a := p.Try("unversioned-put", "bin/a", content, "--replaces", first.Hash, builder); a.OK {
				won <- content
			} else if a.Kind != tool.Conflict {
				t.Error(a.Stopped)
			}
		})
	}
	puts.Wait()
	if len(won) != 1 {
		t.Fatalf("%d callers replaced one version", len(won))
	}
	run := p.Send(p.SignedIn("ocx unversioned-list; ocx unversioned-get bin/a; ocx --json unversioned-put b AAAA; true"))
	ocxtest.Contains(t, p.Output(run), "bin/a", <-won, "needs the capability y")
}

func TestANodeSharesOnlyWhatItsRunNames(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	nodeClient := func(login string) *client.Client {
		credentials, err := client.ReadCredentials(strings.TrimPrefix(p.AddUser(login, "goC4wN"), "--credentials="))
		ocxtest.Must(t, err)
		c, err := client.New(credentials)
		ocxtest.Must(t, err)
		return c
	}
	holder, other := nodeClient("holder"), nodeClient("other")
	run := p.Send(p.Checkout("true", `process.unversioned_files=[{"at":"out","as":"$$run$$/$$checkin$$.bin"}]`), "--node", "holder")
	attempt := protocol.Attempt{Run: run, Clone: "machine"}
	refuses := func(kind tool.Kind, c *client.Client, a protocol.Attempt, name string) {
		t.Helper()
		if _, err := c.Share(t.Context(), a, name, strings.NewReader("no")); tool.KindOf(err) != kind {
			t.Errorf("sharing %s in %+v: %v; want %s", name, a, err, kind)
		}
	}
	refuses(tool.Conflict, holder, attempt, "early")
	grant, err := holder.Claim(t.Context(), protocol.Claim{Attempt: attempt, ID: "claim"})
	ocxtest.Must(t, err)
	name := run + "/" + grant.Checkin + ".bin"
	for range 2 {
		file, err := holder.Share(t.Context(), attempt, name, strings.NewReader("built"))
		if want := (protocol.SharedFile{Name: name, Hash: artifact.Hash([]byte("built"))}); file != want || err != nil {
			t.Fatalf("shared %+v: %v", file, err)
		}
	}
	refuses(tool.Refused, holder, attempt, "another.bin")
	refuses(tool.NotFound, other, attempt, name)
	refuses(tool.Conflict, holder, protocol.Attempt{Run: run, Clone: "elsewhere"}, name)
	refuses(tool.Conflict, holder, protocol.Attempt{Run: run, Clone: "machine", Number: 1}, name)
	p.Do("stop", run, "--abandon")
	refuses(tool.Conflict, holder, attempt, name)
	got := p.Query(`SELECT login || ' ' || CAST(content AS TEXT) FROM unversioned JOIN rcvfrom USING (rcvid) JOIN user USING (uid)`)
	if fmt.Sprint(got) != "[holder built]" {
		t.Errorf("the repository holds %q", got)
	}
}
