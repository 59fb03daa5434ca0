package fossil_test

import (
	"crypto/sha1"
	"fmt"
	"sync"
	"testing"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
)

// Fossil does not promise that a login card outranks --localauth in the receipt.
func TestPushRecordsTheTrueSender(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	fossiltest.AddUser(t, repo, "ann", "4") // has no right to push
	before := must(repo.LastReceipt(ctx))
	content := post("Hello.\r\n")
	hash := artifact.Hash(content)
	check(t, repo.Push(ctx, "ann", [][]byte{content, []byte("a plain file"), nil}))
	push(t, repo, content) // a second sender changes nothing

	got, last, err := repo.Arrivals(ctx, before)
	if err != nil || len(got) != 1 || time.Since(got[0].Time).Abs() > time.Hour {
		t.Fatalf("got %+v, %v", got, err)
	}
	same(t, got[0], fossil.Arrival{Hash: hash, Receipt: before + 1, Sender: "ann", Time: got[0].Time, Event: "f"})
	same(t, last, before+1)
	same(t, must(repo.Arrival(ctx, hash)), got[0])
	same(t, must(repo.Artifact(ctx, hash)).Text, "Hello.\r\n")
	same(t, must(repo.Arrival(ctx, artifact.Hash(nil))).Sender, "ann")
	same(t, len(must(repo.Content(ctx, artifact.Hash(nil)))), 0)

	got, next, err := repo.Arrivals(ctx, last)
	if len(got) != 0 || next != last || err != nil {
		t.Errorf("with nothing new: %v, %d, %v", got, next, err)
	}
}

func TestPushRefuses(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	content := post("Hello.")
	for _, login := range []string{"", "nobody", "anonymous", "reader", "developer", "stranger"} {
		if repo.Push(ctx, login, [][]byte{content}) == nil {
			t.Errorf("pushed as %q", login)
		}
	}
	failsWith(t, repo.PushNamed(ctx, fossiltest.Admin, []fossil.Blob{{Hash: artifact.Hash(nil), Content: content}}), "does not match")

	fossiltest.AddUser(t, repo, "ann", "4")
	check(t, repo.SetConfig(ctx, map[string]string{"localauth": "1"}))
	failsWith(t, repo.Push(ctx, "ann", [][]byte{content}), "localauth off")
	failsWith(t, repo.Tune(ctx), "localauth off")
	same(t, must(repo.Has(ctx, artifact.Hash(content))), false)

	sql(t, repo, "INSERT INTO shun(uuid) VALUES('"+artifact.Hash(content)+"')")
	failsWith(t, repo.Push(ctx, fossiltest.Admin, [][]byte{content}), "shunned")
}

func TestPushNamedBySHA1(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	content := post("Old.")
	hash := fmt.Sprintf("%x", sha1.Sum(content))
	check(t, repo.PushNamed(ctx, fossiltest.Admin, []fossil.Blob{{Hash: hash, Content: content}}))
	same(t, must(repo.Content(ctx, hash)), content)
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	cursor := must(repo.LastReceipt(ctx))
	var mu sync.Mutex // guards the rest
	sent, seen := map[string]string{}, map[string]string{}
	follow := func(hash, login string) error {
		mu.Lock()
		defer mu.Unlock()
		sent[hash] = login
		arrivals, next, err := repo.Arrivals(ctx, cursor)
		for _, a := range arrivals {
			seen[a.Hash] += a.Sender
		}
		cursor = next
		return err
	}
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			login := fmt.Sprint("writer", i)
			err := repo.AddUser(ctx, login, "secret", "4", "")
			for n := 0; n < 3 && err == nil; n++ {
				content := post(fmt.Sprint(login, n))
				if err = repo.Push(ctx, login, [][]byte{content}); err == nil {
					err = follow(artifact.Hash(content), login)
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	same(t, len(sent), 60)
	same(t, seen, sent)
}

func TestPullHasOnlyTheLoginsRights(t *testing.T) {
	t.Parallel()
	repo := fossiltest.New(t)
	fossiltest.AddUser(t, repo, "ann", "o")
	content := post("Hello.")
	hash := push(t, repo, content)

	reply := exchange(t, repo, "ann", "pull", xfer.Card{Name: "gimme", Args: []string{hash}})
	same(t, reply[0], xfer.File(hash, content))
	users := xfer.Card{Name: "reqconfig", Args: []string{"/user"}}
	same(t, hasCard(exchange(t, repo, "ann", "pull", users), "config"), false)
	same(t, hasCard(exchange(t, repo, fossiltest.Admin, "pull", users), "config"), true)
	same(t, hasCard(exchange(t, repo, "ann", "push"), "error"), true)
}

// A pull that finds a hundred loose artifacts makes a cluster of them, under a receipt that holds the pull's nonce.
func TestEqualPullsMayEachMakeACluster(t *testing.T) {
	t.Parallel()
	repo := fossiltest.New(t)
	for round := range 3 {
		var files [][]byte
		for n := range 100 {
			files = append(files, fmt.Appendf(nil, "file %d of round %d", n, round))
		}
		check(t, repo.Push(t.Context(), fossiltest.Admin, files))
		offers := 0
		for _, c := range exchange(t, repo, fossiltest.Admin, "pull") {
			if c.Name == "error" {
				t.Fatalf("pull %d: %s", round, c.Text())
			}
			if c.Name == "igot" {
				offers++
			}
		}
		same(t, offers, 1) // the cluster alone
	}
}
