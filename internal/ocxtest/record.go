package ocxtest

import (
	"bytes"
	"database/sql"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// Query returns the only column of a query on the served repository.
func (p *Project) Query(query string, args ...any) []string {
	p.t.Helper()
	p.mu.Lock()
	if p.db == nil {
		db, err := sql.Open("sqlite3", "file:"+p.Repository+"?mode=ro&_pragma=busy_timeout(30000)")
		Must(p.t, err)
		p.db = db
		p.t.Cleanup(func() { db.Close() })
	}
	p.mu.Unlock()
	rows, err := store.Column[string](p.t.Context(), p.db, query, args...)
	Must(p.t, err)
	return rows
}

// Reopen has the test read a repository that has been put in the place of the old one.
func (p *Project) Reopen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.db, p.Repo = nil, fossiltest.Open(p.t, p.Repository)
}

// Post is a forum post or a ticket change, as the repository has it.
type Post struct {
	Hash, Sender, Author string
	Text, Words          string
	protocol.Message
}

// Posts returns the thread or ticket of a post, in the order of its receipts.
func (p *Project) Posts(of string) (posts []Post) {
	p.t.Helper()
	place := func(hash string, a *artifact.Artifact) string {
		if a.Ticket+a.Thread == "" {
			return hash
		}
		return a.Ticket + a.Thread
	}
	where := of
	if a, err := p.Repo.Artifact(p.t.Context(), of); err == nil {
		where = place(of, a)
	}
	for _, row := range p.Query(`SELECT uuid || ' ' || login FROM event JOIN blob ON rid = objid JOIN rcvfrom r USING (rcvid)
		JOIN user u ON u.uid = r.uid WHERE type IN ('f', 't') ORDER BY rcvid, rid`) {
		hash, sender, _ := strings.Cut(row, " ")
		if a := p.artifact(hash); place(hash, a) == where {
			post := Post{Hash: hash, Sender: sender, Author: a.User, Text: a.Text + a.Field("icomment")}
			post.Words, post.Message, _ = protocol.Read(post.Text)
			posts = append(posts, post)
		}
	}
	return posts
}

func (p *Project) artifact(hash string) *artifact.Artifact {
	if a, ok := p.artifacts.Load(hash); ok {
		return a.(*artifact.Artifact)
	}
	a, err := p.Repo.Artifact(p.t.Context(), hash)
	Must(p.t, err)
	p.artifacts.Store(hash, a)
	return a
}

// Reports returns the messages of one kind about a run, whoever sent them.
func (p *Project) Reports(run string, kind protocol.Kind) (reports []Post) {
	p.t.Helper()
	for _, post := range p.Posts(run) {
		if post.Re == run && post.Kind() == kind {
			reports = append(reports, post)
		}
	}
	return reports
}

// Nth waits for a run's nth message of a kind, counting from 1.
func (p *Project) Nth(run string, kind protocol.Kind, n int) Post {
	p.t.Helper()
	WaitFor(p.t, "the run's "+string(kind), func() bool { return len(p.Reports(run, kind)) >= n })
	return p.Reports(run, kind)[n-1]
}

// Started waits for a run's first `started`.
func (p *Project) Started(run string) protocol.Started {
	p.t.Helper()
	return *p.Nth(run, protocol.KindStarted, 1).Started
}

// Ended waits for a run's first `ended`, and returns it with the output that it holds.
func (p *Project) Ended(run string) (protocol.Ended, protocol.Output) {
	p.t.Helper()
	post := p.Nth(run, protocol.KindEnded, 1)
	return *post.Ended, protocol.OutputIn(post.Words)
}

// Output waits for a run that must exit with 0, and returns its standard output.
func (p *Project) Output(run string) string {
	p.t.Helper()
	e, out := p.Ended(run)
	if !e.Succeeded() {
		p.t.Fatalf("the run ended: %s %s\n%s\n%s", e.Summary(), e.Why, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Said waits for a post with no message that holds part, in the thread of a post.
func (p *Project) Said(of, part string) (found Post) {
	p.t.Helper()
	WaitFor(p.t, "a post with "+part, func() bool {
		for _, found = range p.Posts(of) {
			if found.Kind() == "" && strings.Contains(found.Text, part) {
				return true
			}
		}
		return false
	})
	return found
}

// Checkin returns the hash, sender and branch of the check-in with that comment, or nothing.
func (p *Project) Checkin(comment string) (hash, sender, branch string) {
	p.t.Helper()
	for _, hash = range p.Query(`SELECT uuid FROM event JOIN blob ON rid = objid WHERE type = 'ci' AND comment = ?`, comment) {
		arrival, err := p.Repo.Arrival(p.t.Context(), hash)
		Must(p.t, err)
		branch, err = p.Repo.Branch(p.t.Context(), hash)
		Must(p.t, err)
		sender = arrival.Sender
	}
	return hash, sender, branch
}

var composed atomic.Int64

// Forum composes a post by author: a reply in a thread or, if thread is empty, a new one.
func Forum(author, thread, text string) *artifact.Artifact {
	a := &artifact.Artifact{Kind: artifact.Forum, User: author, Thread: thread, ReplyTo: thread, Mimetype: "text/x-markdown", Text: text}
	a.Date = time.Now().Add(time.Duration(composed.Add(1)%1000) * time.Millisecond)
	if thread == "" {
		a.Title = "A test"
	}
	return a
}

// Push sends an artifact by ordinary sync, as a login that holds i, and returns its hash.
func (p *Project) Push(login string, a *artifact.Artifact) string {
	p.t.Helper()
	content := a.Encode()
	p.Sync(login, xfer.File(artifact.Hash(content), content))
	return artifact.Hash(content)
}

// Sync makes one round of an ordinary push.
func (p *Project) Sync(login string, cards ...xfer.Card) {
	p.t.Helper()
	push := xfer.Card{Name: "push", Args: []string{strings.Repeat("a", 40), p.Repo.ProjectCode()}}
	body := xfer.Sign(login, p.Query(`SELECT pw FROM user WHERE login = ?`, login)[0], xfer.Encode(append([]xfer.Card{push}, cards...)))
	response, err := http.Post(p.URL+"/xfer", xfer.TypeDebug, bytes.NewReader(body))
	Must(p.t, err)
	defer response.Body.Close()
	if reply, err := io.ReadAll(response.Body); err != nil || !bytes.Contains(reply, []byte("errors 0")) {
		p.t.Fatalf("a push as %s: %v %s", login, err, reply)
	}
}
