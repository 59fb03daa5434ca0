package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
	"ocx/internal/tools/console"
	"ocx/internal/tools/talk"
)

func messagePost(format string, args ...any) string {
	return "Words.\n\n```json\n" + fmt.Sprintf(format, args...) + "\n```"
}

// questionStands checks where `questions` lists a question, and returns it.
func questionStands(t *testing.T, p *ocxtest.Project, hash, want string, args ...string) (found talk.Question) {
	t.Helper()
	lists := ocxtest.Call[console.Lists](p, append([]string{"questions"}, args...)...)
	var got []string
	for name, list := range map[string][]talk.Question{"waiting": lists.Waiting, "to_confirm": lists.ToConfirm, "open": lists.Open} {
		if i := slices.IndexFunc(list, func(q talk.Question) bool { return q.Hash == hash }); i >= 0 {
			got, found = append(got, name), list[i]
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("questions %q lists it under %q, want %q", args, got, want)
	}
	return found
}

func TestQuestionIsAskedDecidedAndConfirmed(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana := p.AddUser("dana", "go4rw")
	text, _ := p.Text("console")
	ocxtest.Contains(t, text, "Nothing waits on you", "ocx create 'echo hello'")
	ocxtest.Contains(t, string(p.Try("questions").Result), `"waiting":[]`, `"to_confirm":[]`, `"open":[]`)

	ticket := p.Do("ticket", "A ticket", "Words.")
	p.Stops(tool.NotFound, "did you mean dana", "post", ticket, "Ship?", "--for", "danna")
	p.Stops(tool.Invalid, "--for USER", "post", ticket, "Ship?", "--options", "Yes")
	p.Stops(tool.Invalid, "is no question", "post", ticket, "Yes", "--decision")
	const option = "-f, it's $HOME `id`"
	hash := p.Do("post", ticket, "Ship?", "--for", "dana", "--options="+option, "--options", "No", "--stakes", "Friday", "--checkin", "trunk")
	questionStands(t, p, hash, "open")
	q := questionStands(t, p, hash, "waiting", dana)
	text, _ = p.Text("console", dana)
	ocxtest.Contains(t, text, "Waiting on you", "Friday", q.Choices[0].Command, "# recommended", "fossil update "+q.Checkins[0].Hash[:10])
	p.Stops(tool.Refused, "only admin may withdraw", "post", hash, "No", "--withdraw", dana)

	shell := exec.Command("/bin/sh", "-c", `ocx() { "$0" "$@"; }; `+q.Choices[0].Command+" "+dana, ocxtest.Binary)
	shell.Env = p.Command().Env
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", q.Choices[0].Command, err, out)
	}
	questionStands(t, p, hash, "open", "--for", "dana")
	if q = questionStands(t, p, hash, "to_confirm"); len(q.Decisions) != 1 || q.Decisions[0].Note != option {
		t.Errorf("the decisions are %+v", q.Decisions)
	}

	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "nobody", ""))
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "anonymous", ""))
	questionStands(t, p, hash, "", "--for", "admin", p.AddUser("lee", "2"))

	p.Do("post", hash, "Thanks", "--decision")
	questionStands(t, p, hash, "")
	p.Stops(tool.Conflict, "is closed", "post", hash, "Late", "--decision", dana)
}

func TestQuestionsOfOtherClients(t *testing.T) {
	t.Parallel()
	repo, old := fossiltest.New(t), map[string]string{}
	remember := func(name string, a *artifact.Artifact) {
		old[name] = artifact.Hash(a.Encode())
		ocxtest.Must(t, repo.Push(t.Context(), fossiltest.Admin, [][]byte{a.Encode()}))
	}
	remember("open", ocxtest.Forum("gone", "", messagePost(`{"ocx":1,"kind":"question","for":"admin","question":"Still?"}`)))
	remember("closed", ocxtest.Forum("gone", "", messagePost(`{"ocx":1,"kind":"question","for":"admin","question":"Once?"}`)))
	remember("answer", ocxtest.Forum("gone", old["closed"], messagePost(`{"ocx":1,"kind":"response","question":%q,"note":"Done"}`, old["closed"])))
	p := ocxtest.Up(t, repo.Path)
	questionStands(t, p, old["open"], "waiting", "--for", fossiltest.Admin)
	questionStands(t, p, old["closed"], "")
	p.Do("post", old["open"], "Stale", "--withdraw")
	questionStands(t, p, old["open"], "")

	lee := p.AddUser("lee", "goi4")
	p.AddUser("dana", "goi4")
	run := p.Send(p.Shell("true"), "--manual")
	p.Stops(tool.Refused, "not your own", "post", run, "Ship?", "--for", "dana", "--run", run, lee)
	broken := p.Push("lee", ocxtest.Forum("lee", run, messagePost(`{"ocx":2,"to":"dana","question":7}`)))
	hash := p.Push("lee", ocxtest.Forum("admin", run, messagePost(`{"ocx":1,"kind":"question","for":"dana","question":"Ship?","options":"Yes\nNo","run":%q}`, run)))
	p.Push("dana", ocxtest.Forum("lee", run, messagePost(`{"ocx":2,"re":%q,"decision":{"withdrawn":true}}`, hash)))
	p.Push("dana", ocxtest.Forum("dana", "", messagePost(`{"ocx":2,"re":%q,"decision":{"note":"In another thread"}}`, hash)))
	q := questionStands(t, p, hash, "waiting", "--for", "dana")
	if diff := cmp.Diff([]any{"lee", "", []string{"lee"}, []string{"Yes", "No"}, 0}, []any{q.From, q.Run, q.MayConfirm, q.Options, len(q.Decisions)}); diff != "" {
		t.Errorf("a forged author, run or withdrawal had an effect:\n%s", diff)
	}
	text, _ := p.Text("questions", lee)
	ocxtest.Contains(t, text, "does not say what it asks", "ocx post "+broken[:10]+" 'No longer needed.' --withdraw")

	late := ocxtest.Forum("lee", run, messagePost(`{"ocx":2,"to":"dana","question":{"question":"Overtaken?"}}`))
	p.Push("dana", ocxtest.Forum("dana", run, messagePost(`{"ocx":2,"re":%q,"decision":{"note":"Yes"}}`, artifact.Hash(late.Encode()))))
	questionStands(t, p, p.Push("lee", late), "to_confirm", lee)
}

// submitForumForm fills in one of Fossil's forum forms, as a browser does, and returns where it leads.
func submitForumForm(t *testing.T, p *ocxtest.Project, login, page string, form url.Values) string {
	t.Helper()
	cookie, _, err := p.Repo.NewCookie(t.Context(), login)
	ocxtest.Must(t, err)
	visit := func(method, page, body string) (string, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, p.URL+page, strings.NewReader(body))
		ocxtest.Must(t, err)
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Referer": {p.URL + "/forum"}}
		request.AddCookie(&http.Cookie{Name: p.Repo.CookieName(), Value: cookie})
		response, err := http.DefaultTransport.RoundTrip(request)
		ocxtest.Must(t, err)
		defer response.Body.Close()
		html, err := io.ReadAll(response.Body)
		ocxtest.Must(t, err)
		return string(html), response.Header.Get("Location")
	}
	html, _ := visit(http.MethodGet, page, "")
	if token := regexp.MustCompile(`name="csrf" value="([^"]*)"`).FindStringSubmatch(html); token != nil {
		form.Set("csrf", token[1])
	}
	html, next := visit(http.MethodPost, "/forume2", form.Encode())
	if next == "" {
		t.Fatalf("Fossil did not take the form:\n%s", html)
	}
	return next
}

func TestHeldPostCountsOnceApproved(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.AddUser("guest", "3")
	thread := p.Push(p.Admin, ocxtest.Forum(p.Admin, "", "A thread."))
	hold := func(text string) string {
		next := submitForumForm(t, p, "guest", "/forume2?reply&fpid="+thread,
			url.Values{"fpid": {thread}, "reply": {"1"}, "submit": {"1"}, "mimetype": {"text/x-markdown"}, "content": {strings.ReplaceAll(text, "\n", "\r\n")}})
		return p.Query(`SELECT uuid FROM modreq JOIN blob ON rid = objid WHERE uuid GLOB ?`, filepath.Base(next)+"*")[0]
	}
	moderate := func(hash, verdict string) {
		submitForumForm(t, p, p.Admin, "/forumpost/"+hash, url.Values{"fpid": {hash}, verdict: {"1"}})
	}
	hash := hold(messagePost(`{"ocx":2,"to":"admin","question":{"question":"May I?"}}`))
	questionStands(t, p, hash, "")
	moderate(hash, "approve")
	questionStands(t, p, hash, "waiting")

	moderate(hold(messagePost(`{"ocx":2,"re":%q,"decision":{"note":"Rejected"}}`, hash)), "reject")
	withdrawal := hold(messagePost(`{"ocx":2,"re":%q,"decision":{"withdrawn":true}}`, hash))
	questionStands(t, p, hash, "waiting")
	moderate(withdrawal, "approve")
	questionStands(t, p, hash, "")
}

func TestSessionIsGivenTheDecisionItAskedFor(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana, lee := p.AddUser("dana", "go4"), p.AddUser("lee", "go4")
	layers := p.SignedIn(`case "$(cat)" in
		*objective*) ocx post "$OCX_RUN" 'Ship it?' --for dana --options 'Yes, now' --options No;;
		*'"from":"dana"'*) echo heard dana;;
		*) echo heard another;;
		esac`, "process.session=true", "process.deliveries=start", "process.reply=stdout")
	text, _ := p.Text("create", "a test", "--pattern", p.Pattern(layers), "--wait")
	q := ocxtest.Call[console.Result](p, "console", dana).Waiting[0]
	ocxtest.Contains(t, text, "Ship it?", "Yes, now", "ocx post "+q.Hash[:10])
	if !slices.Contains(q.MayConfirm, p.Admin) || q.Run == "" {
		t.Errorf("it is not the run's question: %+v", q)
	}

	p.Do("post", q.Hash, "No", "--decision", lee)
	p.Said(q.Run, "Not given to run")
	text, _ = p.Text("post", q.Hash, "Yes, now", "--decision", "--wait", dana)
	ocxtest.Contains(t, text, "heard dana")
	var plain []string
	for _, post := range p.Posts(q.Run) {
		if post.Kind() == "" {
			plain = append(plain, post.Text[:min(len(post.Text), 10)])
		}
	}
	if diff := cmp.Diff([]string{"Not given ", "heard dana"}, plain); diff != "" {
		t.Errorf("the plain posts (-want +got):\n%s", diff)
	}
	questionStands(t, p, q.Hash, "to_confirm")
}
