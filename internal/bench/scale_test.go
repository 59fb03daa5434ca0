package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// grown returns a project with so many ended runs, each with a login and a thread of ten posts, and
// one of those threads. Every thousandth run has failed, and five questions are open.
func grown(b *testing.B, runs int) (p *ocxtest.Project, thread string) {
	p = ocxtest.Up(b)
	p.Crash() // so that the node takes none of them
	push := func(login string, texts []string, threads []string) (hashes []string) {
		var posts [][]byte
		for i, text := range texts {
			a := ocxtest.Forum(login, "", text)
			if threads != nil {
				a = ocxtest.Forum(login, threads[i], text)
			}
			posts, hashes = append(posts, a.Encode()), append(hashes, artifact.Hash(a.Encode()))
		}
		ocxtest.Must(b, p.Repo.Push(b.Context(), login, posts))
		return hashes
	}
	for batch := range slices.Chunk(make([]string, runs), 1000) {
		each := func(text func(i int) string) []string {
			for i := range batch {
				batch[i] = text(i)
			}
			return batch
		}
		sent := push(p.Admin, each(func(i int) string { return p.RunText(p.Shell(fmt.Sprint("echo ", time.Now().UnixNano(), i))) }), nil)
		started := push(p.Node, each(func(i int) string {
			user := "run-" + sent[i][:12]
			ocxtest.Must(b, p.Repo.AddUser(b.Context(), user, sent[i], "", ""))
			return protocol.Message{Re: sent[i], Started: &protocol.Started{Values: protocol.StartedValues{ProcessUser: user, Clone: p.Clone}}}.Text("Started.")
		}), sent)
		for n := range 7 {
			push(p.Admin, each(func(i int) string { return fmt.Sprint("Remark ", n, " on ", sent[i]) }), sent)
		}
		push(p.Node, each(func(i int) string {
			ended := protocol.Ended{Outcome: protocol.Exited, Exit: new(max(0, 1-i)), Started: started[i], Final: new(true)}
			return protocol.Message{Re: sent[i], Ended: &ended}.Text("Ended.")
		}), sent)
		thread = sent[1]
	}
	p.Start()
	if open := ocxtest.Call[struct{ Runs []any }](p, "status").Runs; len(open) > 0 {
		b.Fatalf("%d runs have not ended", len(open))
	}
	for range 5 {
		p.Do("post", thread, "Which one?", "--for", p.Admin, "--options", "This", "--options", "That")
	}
	return p, thread
}

// BenchmarkScale measures commands at 100,000 posts and 10,000 ended runs. Its floor is the same at a tenth of that.
func BenchmarkScale(b *testing.B) {
	large, largeThread := grown(b, 10_000)
	small, smallThread := grown(b, 1000)
	compare := func(name string, ours, floor func(*testing.B) time.Duration) {
		b.Run(name, func(b *testing.B) {
			var larger, smaller []time.Duration
			for b.Loop() {
				larger, smaller = append(larger, ours(b)), append(smaller, floor(b))
			}
			report(b, larger, smaller)
		})
	}
	command := func(p *ocxtest.Project, args ...string) func(*testing.B) time.Duration {
		return func(b *testing.B) time.Duration { return timed(b, p.Command(args...)) }
	}
	for _, name := range []string{"status", "questions", "console"} {
		compare(name, command(large, name), command(small, name))
	}
	compare("thread", command(large, "thread", largeThread), command(small, "thread", smallThread))
	start := func(p *ocxtest.Project, layers protocol.Layers) func(*testing.B) time.Duration {
		return func(b *testing.B) time.Duration { return starter(b, p, layers)() }
	}
	compare("start", start(large, large.SignedIn("")), start(small, small.SignedIn("")))
}
