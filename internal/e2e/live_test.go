package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/google/go-cmp/cmp"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestLive(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	for name, test := range map[string]func(*testing.T, node){
		"turns and a pause": outputSpansAttempts, "logs": logsFromAfar,
		"a viewer that never reads": stuckViewerHoldsNothing,
		"attach":                    attachFromAfar, "a page's terminal": terminalInCells, "refusals": liveRefusals,
		"plain Fossil": plainFossilHasNoLiveViews,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, node{p, t, p.Root})
		})
	}
}

// TestLiveEvents has a project to itself, so that no other run's changes stand in for a missing one.
func TestLiveEvents(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	type activity struct {
		Run, State, Activity string
		Since                time.Time
	}
	reader := n.AddUser("rita", "2")
	run := n.standIn(`say idle; take; say working; ` + awaitGo + `say idle; take`)
	n.await(run, "got", run)
	post := n.Nth(run, protocol.KindStarted, 1).Hash

	const change = "event: change\ndata: {}\n\n"
	streams := []*heard{n.listen(n.as(reader), "events"), n.listen(n.as(reader), "events?run="+run[:10])}
	told := map[*heard]int{}
	// Like a page, this looks again only when it is told to.
	shows := func(want string) (now activity) {
		for _, s := range streams {
			ocxtest.WaitFor(t, "to be told that the run is "+want, func() bool {
				changes := strings.Count(s.String(), change)
				if changes == told[s] {
					return false
				}
				now, told[s] = ocxtest.Call[activity](n.Project, "activity", post, reader), changes
				return now.State+" and "+now.Activity == want
			})
		}
		return now
	}
	working := shows("running and working")
	n.release(run)
	if idle := shows("running and idle"); idle.Run != run || !idle.Since.After(working.Since) {
		t.Errorf("its activity went from %v to %v", working, idle)
	}
	n.Do("stop", run)
	shows("over and idle")
	if rest := strings.NewReplacer(change, "", ":\n\n", "", "retry: 1000\n\n", "").Replace(streams[0].String()); rest != "" {
		t.Errorf("the events told %q", rest)
	}
}

func outputSpansAttempts(t *testing.T, n node) {
	setSecret(t, n.Project, "live", "canary-in-live-output")
	run := n.Send(n.Shell(`cat >> lines; echo "turn $(wc -l < lines) $KEY"`,
		"process.session=true", "process.deliveries=start", "process.env.KEY=$$secret:live$$"))
	n.awaitStanding(run, "idle")
	s := n.listen(n.as(""), "output?run="+run)
	s.hears("turn 1")
	n.Do("post", run, "second")
	s.hears("turn 2")
	n.awaitStanding(run, "idle")
	n.Do("stop", run, "--pause")
	s.hears(`"state":"paused"`)
	n.Do("resume", run)
	n.Do("post", run, "third")
	s.hears("turn 3")
	n.Do("stop", run)
	ocxtest.WaitFor(t, "the stream to end", s.ended.Load)
	if diff := cmp.Diff("turn 1 [redacted]\nturn 2 [redacted]\nturn 3 [redacted]\n", s.stdout()); diff != "" {
		t.Error(diff)
	}
	ocxtest.Contains(t, s.String(), `{"state":"over","detail":"stopped`)
}

// followFromAfar starts `ocx logs --follow` on another root.
func (n node) followFromAfar(run string) (shown *heard, wait func() error) {
	shown = &heard{t: n.t}
	follow := n.Command(n.afar("", "logs", run, "--follow")...)
	follow.Stdout, follow.Stderr = shown, shown
	ocxtest.Must(n.t, follow.Start())
	n.t.Cleanup(func() { ocxtest.Kill(follow) })
	return shown, follow.Wait
}

func logsFromAfar(t *testing.T, n node) {
	// The euro sign lies across the end of the first piece.
	long := strings.Repeat("x", protocol.PieceSize-1) + "€\n"
	run := n.Send(n.Shell(fmt.Sprintf(`head -c %d /dev/zero | tr '\0' x; echo €; echo trouble >&2; `, protocol.PieceSize-1) + awaitGo + "printf last"))
	shown, wait := n.followFromAfar(run)
	shown.hears("€")
	shown.hears("trouble")
	sofar := ocxtest.Call[struct{ Stdout, Stderr string }](n.Project, n.afar("", "logs", run)...)
	if sofar.Stdout != long || sofar.Stderr != "trouble\n" {
		t.Errorf("so far it has printed %d bytes, and %q", len(sofar.Stdout), sofar.Stderr)
	}
	recent := n.listen(n.as(""), "output?run="+run)
	recent.hears("€")
	if want := "[3 earlier bytes left out]\n" + long[3:]; recent.stdout() != want {
		t.Errorf("a newcomer got %.50q", recent.stdout())
	}
	n.release(run)
	ocxtest.Must(t, wait())
	if text := shown.String(); strings.Count(text, "€") != 1 || !strings.HasSuffix(text, "\nlast\n") {
		t.Errorf("following showed %q", strings.ReplaceAll(text, "xx", ""))
	}
	late := n.listen(n.as(""), "output?run="+run)
	late.hears(`"state":"over"`)
	ocxtest.Contains(t, late.String(), `€\nlast`, `"recorded":true`)
}

func stuckViewerHoldsNothing(t *testing.T, n node) {
	// In JSON each < takes six bytes, so this soon fills every buffer on the way.
	run := n.Send(n.Shell("echo ready; " + awaitGo + `for i in 1 2 3 4; do head -c 2000000 /dev/zero | tr '\0' '<'; done; echo flooded
		until [ -e end ]; do sleep 0.05; done`))
	defer n.open(n.as(""), "output?run="+run).Close()
	other := n.listen(n.as(""), "output?run="+run)
	other.hears("ready")
	n.release(run)
	other.hears("flooded")
	ocxtest.Must(t, os.WriteFile(n.path(run, "end"), nil, 0o644))
	n.ends(run, 1, "exited 0")
	other.hears(`"state":"over"`)
	ocxtest.WaitFor(t, "the watcher to leave", func() bool { return len(ocxtest.Processes(run)) == 0 })
}

func TestLiveLinks(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	tap := newTap(t, n.URL)
	credentials := n.as(n.AddUser("tapped", "goN")).Credentials()
	credentials.Server = tap.url
	file := filepath.Join(n.Home, "tapped.json")
	ocxtest.Must(t, credentials.Save(file))
	n.root = filepath.Join(n.Home, "tapped")
	n.Serve(n.Command("--json", "daemon", "--credentials", file, "--root", n.root), new(any))

	run := n.Send(n.Shell("echo unseen; echo yes > printed; "+awaitGo+"echo unseen too"), "--node", "tapped")
	n.await(run, "printed", "yes")
	n.listen(n.as(""), "events?run="+run).hears("change")
	if made := tap.made.Load(); made != 0 {
		t.Errorf("it made %d links with nobody looking", made)
	}
	s := n.listen(n.as(""), "output?run="+run)
	s.hears("unseen")
	s.close()
	ocxtest.WaitFor(t, "the link to be dropped", func() bool { return tap.open.Load() == 0 })
	made := tap.made.Load()
	n.release(run)
	n.ends(run, 1, "exited 0")
	if made == 0 || tap.made.Load() != made {
		t.Errorf("it made %d links for a viewer, and %d in all", made, tap.made.Load())
	}

	pool := n.as(n.AddUser("pool", "goN"))
	run = n.Send(n.SignedIn("true"), "--node", "pool")
	grant, err := pool.Claim(t.Context(), protocol.Claim{Attempt: protocol.Attempt{Run: run, Clone: "c1"}, ID: "a claim"})
	ocxtest.Must(t, err)
	link := "/ext/ocx2-cgi/" + client.NodeRoute("live") + "?summons=x&run=" + run
	n.refuses(n.as(""), link+"&attempt=0&clone=c1", http.StatusForbidden, "is no node")
	n.refuses(n.as(file), link+"&attempt=0&clone=c1", http.StatusNotFound, "tapped has no run")
	n.refuses(pool, link+"&attempt=0&clone=c2", http.StatusConflict, "another machine")
	n.refuses(pool, link+"&attempt=1&clone=c1", http.StatusConflict, "not running")
	n.refuses(pool, link+"&attempt=0&clone=c1", http.StatusNotFound, "no viewer waits")
	n.refuses(pool.WithToken(grant.Token), livePath+"output?run="+run, http.StatusForbidden, "not watch runs live")
}

const echoing = `read -r run; printf '\033[1;31mred\033[m 日本\n'; while read -r line; do echo "got $line at $(stty size)"; done`

func attachFromAfar(t *testing.T, n node) {
	run := n.onTerminal(echoing)
	n.Started(run)
	onlooker := n.sit(n.afar(n.AddUser("onlooker", "2R"), "attach", run)...)
	onlooker.sees("red")
	onlooker.sees("Read-only: you may watch")
	onlooker.press("mine\r")

	s := n.sit(n.afar("", "attach", run)...)
	s.press("hello\r")
	s.sees("got hello at 24 120")
	onlooker.sees("got hello")
	s.press("\x1d")
	s.exits(0, "You have left")
	n.Do("stop", run)
	onlooker.exits(0, "The run's program has ended.")
	if strings.Contains(onlooker.text(), "got mine") {
		t.Error("an onlooker typed")
	}
	n.ends(run, 1, "stopped")
	n.sit(n.afar("", "attach", run)...).exits(1, "is not running")
}

func terminalInCells(t *testing.T, n node) {
	run := n.onTerminal(echoing)
	n.Started(run)
	onlooker := n.pane(n.as(n.AddUser("guest", "2")), run, "attach")
	onlooker.hears(`[{"text":"red","cells":3,"fg":"1","bold":true},{"text":" ","cells":1},{"text":"日","cells":2},{"text":"本","cells":2}]`)
	onlooker.send('s', `{"rows":5,"cols":20}`)
	onlooker.send('k', "mine\r")

	// Whatever a viewer asks for, it gets the program's terminal and no shell.
	deputy := n.pane(n.as(n.AddUser("deputy", "a")), run, "shell")
	deputy.send('k', "one\r")
	onlooker.hears("got one at 30 100")
	deputy.send('s', `{"rows":20,"cols":60}`)
	deputy.send('k', "two\r")
	onlooker.hears("got two at 20 60")

	ocxtest.Must(t, n.Repo.SetLetters(t.Context(), "deputy", "2"))
	deputy.send('k', "three\r")
	deputy.hears("may type to this run")
	ocxtest.WaitFor(t, "the deputy to be let go", deputy.ended.Load)
	n.pane(n.as(""), run, "attach").send('k', "four\r")
	onlooker.hears("got four")
	if seen := onlooker.String(); strings.Contains(seen, "mine") || strings.Contains(seen, "three") || onlooker.conn.Subprotocol() != protocol.MayWatch {
		t.Errorf("keys got through, or the onlooker was not told that it only watches: %q", seen)
	}
}

func liveRefusals(t *testing.T, n node) {
	run := n.Send(n.SignedIn(`ocx logs $OCX_RUN --root /tmp/root > own 2>&1; sleep 999`))
	n.await(run, "own", "not watch runs live")
	admin, outsider := n.as(""), n.as(n.AddUser("outsider", "r"))
	nobody, err := client.New(client.Credentials{Server: n.URL})
	ocxtest.Must(t, err)
	for _, route := range []string{"events", "output", "terminal"} {
		n.refuses(outsider, livePath+route+"?run="+run, http.StatusForbidden, "capability 2")
		n.refuses(nobody, livePath+route+"?run="+run, http.StatusForbidden, "capability 2")
		n.refuses(admin, livePath+route+"?run=0000000000", http.StatusNotFound, "no run begins")
	}
	n.refuses(nobody, livePath+"events", http.StatusForbidden, "capability 2")
	n.refuses(admin, livePath+"output", http.StatusBadRequest, "names no run")
	n.refuses(admin, livePath+"output?from=x&run="+run, http.StatusBadRequest, "no position")
	n.refuses(nobody, livePath+"live.js", http.StatusOK, "ocx-live")
	n.Stops(tool.Refused, "capability 2", "activity", run, "--credentials", filepath.Join(n.Home, "outsider.json"))
	n.pane(admin, run, "attach").hears("has no terminal")

	for _, route := range []string{"output", "terminal"} {
		signed := &http.Request{Header: http.Header{"Origin": {"http://another.example"}}}
		signed.SetBasicAuth(admin.Credentials().Login, admin.Credentials().Password)
		//nolint:bodyclose // Dial sees to the body
		_, response, err := websocket.Dial(t.Context(), n.URL+livePath+route+"?run="+run, &websocket.DialOptions{HTTPHeader: signed.Header})
		if response == nil || response.StatusCode != http.StatusForbidden {
			t.Errorf("another site's page asked for %s, and got: %v", route, err)
		}
	}
}

func TestLiveAcrossRestart(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell("echo before; " + awaitGo + "echo during; echo yes > printed; until [ -e end ]; do sleep 0.05; done; echo after"))
	shown, wait := n.followFromAfar(run)
	shown.hears("before")
	n.Crash()
	n.release(run)
	n.await(run, "printed", "yes")
	n.Start()
	shown.hears("during")
	ocxtest.Must(t, os.WriteFile(n.path(run, "end"), nil, 0o644))
	ocxtest.Must(t, wait())
	if diff := cmp.Diff("before\nduring\nafter\n", shown.String()); diff != "" {
		t.Error(diff)
	}
}

func plainFossilHasNoLiveViews(t *testing.T, n node) {
	run := n.Send(n.Shell("true"), "--manual")
	extensions := t.TempDir()
	ocxtest.Must(t, os.Symlink(ocxtest.Binary, filepath.Join(extensions, "ocx2-cgi")))
	cookie, _, err := n.Repo.NewCookie(t.Context(), n.Admin)
	ocxtest.Must(t, err)
	get := func(route string) string {
		cmd := exec.Command("fossil", "http", n.Repository, "--nojail", "--ipaddr", "127.0.0.1", "--extroot", extensions)
		cmd.Env = []string{"HOME=" + n.Home}
		cmd.Stdin = strings.NewReader("GET " + route + " HTTP/1.0\r\nHost: localhost\r\nCookie: " + n.Repo.CookieName() + "=" + cookie + "\r\n\r\n")
		out, err := cmd.Output()
		ocxtest.Must(t, err)
		return string(out)
	}
	ocxtest.Contains(t, get(livePath+"events"), " 500 ", "need `ocx serve`")
	ocxtest.Contains(t, get(livePath+"live.js"), " 200 ", "ocx-live")
	ocxtest.Contains(t, get("/ext/ocx2-cgi/activity?json=true&post="+run), " 200 ", `"waiting"`, `"idle"`)
}
