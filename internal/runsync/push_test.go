package runsync

import (
	"strconv"
	"testing"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/record"
)

var aRun = authority.Sender{Login: "worker", Letters: "goi4", Party: authority.Process, Run: "a run"}

func open(t *testing.T) *record.Record {
	t.Helper()
	repo := fossiltest.New(t)
	fossiltest.AddUser(t, repo, aRun.Login, "go")
	r, err := record.Open(t.Context(), repo.Path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func TestWhatIsShunnedIsPassedOver(t *testing.T) {
	r, leaked, other := open(t), []byte("leaked"), []byte("other")
	hash := artifact.Hash(leaked)
	fossiltest.NewDir(t).Run("sql", "-R", r.Repo.Path, "INSERT INTO shun(uuid) VALUES ('"+hash+"')")
	for _, offer := range []xfer.Card{{Name: "igot", Args: []string{hash}}, xfer.File(hash, leaked)} {
		if said, err := takePush(t.Context(), r, aRun, []xfer.Card{offer, xfer.File(artifact.Hash(other), other)}, r.LargeTurn()); err != nil || len(said) > 0 {
			t.Errorf("%s was answered with %v, %v", offer.Name, said, err)
		}
	}
	if has, err := r.Repo.Has(t.Context(), artifact.Hash(other)); !has {
		t.Errorf("the other file was not stored: %v", err)
	}
}

func TestALongChainIsFollowedOnlySoFar(t *testing.T) {
	thread := artifact.Hash([]byte("never sent"))
	cards := make([]xfer.Card, maxDepth+10)
	for i, to := len(cards)-1, thread; i >= 0; i-- {
		reply := artifact.Artifact{Kind: artifact.Forum, Date: time.Now(), User: aRun.Login, Thread: to, ReplyTo: to, Text: strconv.Itoa(i)}
		to = artifact.Hash(reply.Encode())
		cards[i] = xfer.File(to, reply.Encode())
	}
	r := open(t)
	said, err := takePush(t.Context(), r, aRun, cards, r.LargeTurn())
	if want := cards[maxDepth].Args[0]; err != nil || len(said) == 0 || said[0].Name != "gimme" || said[0].Args[0] != want {
		t.Errorf("the first request is not for %s: %v, %v", want, said[:min(len(said), 1)], err)
	}
}
