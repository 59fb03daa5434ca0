//go:build long

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

// A pull asks only for the first 200 artifacts that its clone lacks. Those that the server lacks too, as after
// a push that was cut short, must not keep the node's clone or a session's from getting anything new.
func TestClonesGetPastWhatTheServerLacks(t *testing.T) {
	t.Parallel()
	h := newHistorian(t, ocxtest.Up(t))
	base := h.commit(h.root, "", "base", "a", "a")
	h.push(h.Admin)
	session := h.Send(h.Checkout(`asked=$(grep -o 'Read [a-z]* [-a-z0-9]*') || exit 0
		set -- $asked; fossil pull >&2 && fossil cat -r $2 $3`,
		"process.session=true", `process.deliveries="start"`, `process.reply="stdout"`))
	h.wantReply(session, "Read trunk a", "a")

	cut := h.commit(base, "cut", "cut short", manyFiles("file-", 650)...)
	last := len(h.unpushed) - 1
	lateFiles := h.unpushed[:last:last]
	h.unpushed = h.unpushed[last:]
	h.tag(cut, "-sym-trunk", "")
	h.push(h.Admin)

	// The server still holds what it has shunned, and does not send it.
	shunned := h.commit(base, "leak", "a leak", manyFiles("secret-", 250)...)
	h.tag(shunned, "-sym-trunk", "")
	var rows []string
	for n := range 250 {
		rows = append(rows, "('"+artifact.Hash(fmt.Append(nil, "content of secret-", n))+"')")
	}
	h.push(h.Admin)
	fossiltest.NewDir(t).Run("sql", "-R", h.Repository, ".timeout 30000", "INSERT INTO shun(uuid) VALUES "+strings.Join(rows, ","))

	tip := base
	for _, name := range []string{"one", "two"} { // The first pull learns of the files, and the second finds them in its way.
		tip = h.commit(tip, "", name, "file-"+name, name)
		h.push(h.Admin)
		if got := h.Output(h.Send(h.Checkout("cat file-" + name))); got != name+"\n" {
			t.Errorf("a new run read %q", got)
		}
		h.wantReply(session, "Read trunk file-"+name, name)
	}

	h.unpushed = lateFiles
	h.commit(tip, "", "three", "file-three", "three")
	h.push(h.Admin)
	h.Output(h.Send(h.Checkout("fossil update --nosync cut && test -s file-649")))
	h.wantReply(session, "Read cut file-649", "content of file-649")
}

// manyFiles returns the names and contents of files, for [historian.commit].
func manyFiles(prefix string, count int) (changes []string) {
	for n := range count {
		name := fmt.Sprint(prefix, n)
		changes = append(changes, name, "content of "+name)
	}
	return changes
}

func (h *historian) wantReply(session, text, want string) {
	h.t.Helper()
	reply := ocxtest.Call[struct{ Reply struct{ Text string } }](h.Project, "post", session, text, "--wait").Reply.Text
	if strings.TrimSpace(reply) != want {
		h.t.Fatalf("to %s, the session said:\n%.2000s", text, reply)
	}
}
