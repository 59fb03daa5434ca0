package record

import (
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/protocol"
	"ocx/internal/vault"
)

func TestAVerdictSurvivesACrashAndComesOnce(t *testing.T) {
	ctx, repo := t.Context(), fossiltest.New(t)
	fossiltest.AddUser(t, repo, "node", "goN")
	r := reopen(t, repo.Path)
	spec := protocol.Run{Checkin: fossil.Trunk, Layers: protocol.Layers{
		Sandbox: &protocol.Sandbox{}, Process: protocol.Process{Command: []string{"false"}, Verdict: true},
	}}
	post := r.NewThread(asAdmin, "A build", spec.Message("node", "").Text("A build."))
	must(t, r.Write(ctx, asAdmin, post))
	hash := artifact.Hash(post.Encode())
	grant, err := r.Claim(ctx, "node", protocol.Claim{Attempt: protocol.Attempt{Run: hash, Clone: "machine"}, ID: "claim"})
	must(t, err)
	run, err := r.Run(ctx, hash)
	must(t, err)
	node, err := r.reporter(ctx, run)
	must(t, err)

	// The server logs the `ended`, and dies before its push.
	ended := protocol.Ended{Outcome: protocol.Exited, Exit: new(1), Started: run.State.Started}
	content := r.NewReply(node, run.Place, hash, protocol.Message{Re: hash, Ended: &ended}.Text("It ended.")).Encode()
	logged, err := r.Vault.Log(ctx, vault.Once{Key: closeKey(run), Sender: node, Hash: artifact.Hash(content), Unsent: content})
	must(t, err)
	// Two others find it.
	must(t, reopen(t, repo.Path).finish(ctx, logged))
	must(t, r.finish(ctx, logged))

	c, err := r.CheckinInfo(ctx, grant.Checkin)
	must(t, err)
	if c.CI.Word() != protocol.Fail || c.CI.Run != hash || c.CI.From != "node" {
		t.Errorf("the verdict is %+v, want the node's fail from %s", c.CI, hash)
	}
	var tags int
	must(t, r.index.QueryRowContext(ctx, `SELECT count(*) FROM claim`).Scan(&tags))
	if tags != 1 {
		t.Errorf("the check-in was tagged %d times", tags)
	}
}
