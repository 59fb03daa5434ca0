package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

// TestLookup follows a question that another client wrote: it is tagged, shown on a card, and found.
func TestLookup(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	ann, coder := p.AddUser("ann", "o2"), p.AddUser("coder", "o")
	project := p.Query(`SELECT value FROM config WHERE name = 'project-name'`)[0]
	date := time.Date(2100, 1, 31, 9, 0, 0, 0, time.UTC)
	message := func(text string) string {
		a := ocxtest.Forum("bob", "", "Which otter?\n\n```json\n"+text+"\n```")
		a.Date = date
		return p.Push(p.Admin, a)
	}
	tag := func(hash string, date time.Time) {
		p.Push(p.Admin, &artifact.Artifact{
			Kind: artifact.Control, Date: date, User: "bob", Tags: []artifact.Tag{{Op: '+', Name: "ocx-message", Target: hash, Value: "wrong"}},
		})
	}
	question := message(`{"ocx":2,"to":"ann","question":{"question":"Which?"}}`)
	tag(message(`{"ocx":1,"kind":"response","question":"abcd"}`), time.Now().Add(time.Minute))
	stuck := message(`{"ocx":2,"re":"abcd","stop":{}}`)
	tag(stuck, date)
	p.Do("ticket", "An otter escaped", "Not a message.")
	for name, text := range map[string]string{
		"card/asked":  `{"title":"Asked","find":{"posts_tagged":"ocx-message","value":"question","unanswered_by":"$viewer"},"fields":["user","hash"],"say":"{count}: {titles}","say_none":"None"}`,
		"card/broken": `{"titel":"x"}`,
		"card/lately": `{"find":{"threads_active_within":60},"say":"{count}"}`,
	} {
		p.Push(p.Admin, &artifact.Artifact{Kind: artifact.Wiki, Date: date, User: "bob", Page: name, Text: text})
	}
	reply := ocxtest.Forum("cat", question, "That one.")
	reply.Date = date.Add(time.Second)
	p.Push(p.Admin, reply)

	type object = map[string]any
	gives := func(want object, args ...string) {
		t.Helper()
		if diff := cmp.Diff(want, ocxtest.Call[object](p, args...)); diff != "" {
			t.Errorf("ocx %q (-want +got):\n%s", args, diff)
		}
	}

	// tag_messages
	tags := func() []string {
		return p.Query(`SELECT value || ' ' || uuid FROM tag JOIN tagxref USING (tagid) JOIN blob ON blob.rid = srcid
			WHERE tagname = 'ocx-message' AND value != 'wrong' ORDER BY 1`)
	}
	p.Stops(tool.Refused, "capability i", "tag_messages", ann)
	if a := p.Try("tag_messages", "--dry-run"); !cmp.Equal(a.Changes, []string{"tag 2 messages"}) || len(tags()) > 0 {
		t.Errorf("the dry run lists %q, and left the tags %q", a.Changes, tags())
	}
	tagged := ocxtest.Call[object](p, "tag_messages")
	control, _ := tagged["artifact"].(string)
	if !cmp.Equal(tagged["kinds"], object{"question": 1.0, "decision": 1.0}) || !cmp.Equal(tags(), []string{"decision " + control, "question " + control}) {
		t.Errorf("it answered %v, and the tags are %q", tagged, tags())
	}
	gives(object{"tagged": 0.0, "kinds": object{}, "stuck": []any{stuck}}, "tag_messages")

	// The served repository's cards
	const asOf = "2100-01-31T09:00:01Z"
	asked := object{
		"name": "asked", "title": "Asked", "as_of": asOf, "count": 1.0, "say": "1: A test", "project": project,
		"items": []any{object{"user": "bob", "hash": question, "project": project}},
	}
	gives(asked, "card", project, "asked", ann)
	cards := ocxtest.Call[object](p, "cards", "--for", "cat", "--now", "2100-01-31T10:00:30+01:00")
	if diff := cmp.Diff([]any{
		object{"project": project, "name": "asked", "title": "Asked", "count": 0.0, "say": "None"},
		object{"project": project, "name": "lately", "title": "lately", "count": 3.0, "say": "3"},
	}, cards["cards"]); diff != "" || cards["as_of"] != asOf || cards["malformed"] == nil {
		t.Errorf("cards answered %v\n%s", cards, diff)
	}
	if got := ocxtest.Call[object](p, "card", project, "asked", coder); got["count"] != 0.0 || got["as_of"] == asOf {
		t.Errorf("one who may not read the forum got %v", got)
	}
	p.Stops(tool.Invalid, "title", "card", project, "broken")
	p.Stops(tool.NotFound, "did you mean asked", "card", project, "askd")
	p.Stops(tool.Invalid, "2026-01-31T09:00:00Z", "cards", "--now", "today")

	// search
	kinds := func(args ...string) (found string) {
		for _, hit := range ocxtest.Call[struct{ Hits []struct{ Kind string } }](p, append([]string{"search", "otters"}, args...)...).Hits {
			found += hit.Kind + " "
		}
		return found
	}
	if all, hers := kinds("--in", "tickets"), kinds(ann); all != "tickets " || hers != "forum forum forum " {
		t.Errorf("the admin found %q among tickets, and ann found %q", all, hers)
	}
	p.Stops(tool.Refused, "capability r", "search", "otter", "--in", "tickets", ann)
	fossiltest.NewDir(t).Run("fts-config", "index", "off", "-R", p.Repository)
	p.Stops(tool.Setup, "fossil fts-config index on -R "+p.Repository, "search", "otter")

	// Files are read on the caller's machine, and only there.
	folder := t.TempDir()
	clone := filepath.Join(folder, "clone.fossil")
	ocxtest.Must(t, fossil.Clone(t.Context(), p.URL, "cat", fossiltest.AddUser(t, p.Repo, "cat", "go"), clone))
	for file, want := range map[string]int{clone: http.StatusForbidden, "/no/such/file": http.StatusForbidden, p.Repository: http.StatusOK} {
		body, _ := json.Marshal(object{"repositories": file})
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL+"/ext/ocx2-cgi/cards", bytes.NewReader(body))
		ocxtest.Must(t, err)
		request.Header.Set("Content-Type", "application/json")
		request.SetBasicAuth("ann", fossiltest.Password("ann"))
		response, err := http.DefaultClient.Do(request)
		ocxtest.Must(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("asked for %s, the server answered %d", file, response.StatusCode)
		}
	}
	p.Crash()
	before, err := os.ReadFile(clone)
	ocxtest.Must(t, err)
	gives(asked, "card", project, "asked", strings.Repeat(clone+"\r\n\r\n", 2))
	p.Env = []string{"OCX_ROOT=" + t.TempDir()} // No login is known, so the viewer is the clone's own user.
	if got := ocxtest.Call[object](p, "-R", clone, "card", project, "asked"); got["say"] != "None" {
		t.Errorf("cat's clone answered %v", got)
	}
	p.Stops(tool.Invalid, "not a Fossil repository", "cards", p.Write("notes.txt", "Notes."))
	after, err := os.ReadFile(clone)
	if beside, _ := os.ReadDir(folder); err != nil || !bytes.Equal(before, after) || len(beside) != 1 {
		t.Errorf("the clone was changed, or its folder holds %v (%v)", beside, err)
	}
}
