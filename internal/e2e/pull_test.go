//go:build long

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestAPullGivesNoAuthority(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	local := fossiltest.NewDir(t)
	local.User = p.Admin
	elsewhere := filepath.Join(local.Path, "elsewhere.fossil")
	local.Run("backup", elsewhere, "-R", p.Repository)
	other := fossiltest.Open(t, elsewhere)
	ocxtest.Must(t, other.SetPassword(t.Context(), p.Admin, fossiltest.Password(p.Admin)))
	overHTTP := strings.Replace(fossiltest.Serve(t, other), "://", "://"+p.Admin+":"+fossiltest.Password(p.Admin)+"@", 1)
	senderOf := func(hash string) struct{ Sender, Note, Party string } {
		return ocxtest.Call[receipts](p, "receipt", hash).Receipts[0]
	}

	for _, source := range []string{elsewhere, overHTTP} {
		run := ocxtest.Forum(p.Admin, "", p.RunText(p.Shell("true"))).Encode()
		pattern := &artifact.Artifact{
			Kind: artifact.Wiki, Date: time.Now(), User: p.Admin, Page: "run/shell", Text: `{"sandbox":{},"process":{"command":["/bin/false"]}}`,
		}
		ocxtest.Must(t, other.Push(t.Context(), p.Admin, [][]byte{run, pattern.Encode()}))
		work := fossiltest.Checkout(t, other)
		work.User = p.Admin
		checkin := work.Commit(map[string]string{"source": source})
		local.Run("pull", "--once", source, "-R", p.Repository)

		p.Output(p.Do("create", "true", "--pattern", "run/shell"))
		if got := senderOf(artifact.Hash(run)); got.Sender != "" || !strings.Contains(got.Note, "a pull") {
			t.Errorf("the receipt of a pulled run is %+v", got)
		}
		if len(p.Reports(artifact.Hash(run), protocol.KindStarted)) > 0 {
			t.Error("a pulled run started")
		}
		if got := senderOf(checkin); got.Sender != "" || got.Party != "import" {
			t.Errorf("the receipt of a pulled check-in is %+v", got)
		}
	}

	// What the admin writes in the served file is still the admin's.
	local.Write("page", `{"sandbox":{},"process":{"command":["/bin/true"]}}`)
	local.Run("wiki", "create", "run/own", "page", "-R", p.Repository)
	p.Output(p.Do("create", "true", "--pattern", "run/own"))
}
