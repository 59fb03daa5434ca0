//go:build vm

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/ocxtest"
	"ocx/internal/ocxtest/vm"
)

// startOnTheDisk begins each life of the guest. The kernel then writes nothing back by itself, so a cut
// loses all that was not synced.
const startOnTheDisk = `
echo 0 >/proc/sys/vm/dirty_writeback_centisecs
mount -o remount,commit=600 /data
export OCX_ROOT=/data/root USER=root
git init -q /tmp/widget
git -C /tmp/widget -c user.name=Ann -c user.email=ann@example.com commit -q --allow-empty -m first
[ -e /data/root ] || source=/tmp/widget
ocx --json up ${source:-} --listen 127.0.0.1:8080 >/tmp/up 2>/tmp/log &
trap 'cat /tmp/up /tmp/log' ERR
until [ -s /tmp/up ]; do kill -0 $!; sleep 0.2; done
field() { grep -oP "\"$1\": ?\"\K[^\"]+" | sed -n 1p; }
receipts() { ocx --json receipt "$*" | tr -d '\n'; echo; }
`

// acknowledged is what the server says of an artifact's sender. A power cut must change none of it.
type acknowledged struct {
	Hash, Sender, Letters, Party string
	Received                     bool
	Order                        int
}

func receiptsIn(t *testing.T, line string) []acknowledged {
	t.Helper()
	var answer struct {
		Result struct{ Receipts []acknowledged }
	}
	ocxtest.Must(t, json.Unmarshal([]byte(line), &answer))
	for _, r := range answer.Result.Receipts {
		if !r.Received {
			t.Errorf("the server does not have %s", r.Hash)
		}
	}
	return answer.Result.Receipts
}

// OCX's own writes and Fossil's each come last before a cut, since one could put the other on disk by the way.
func TestPowerCutsLoseNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	disk := vm.NewDisk(t, 1024)
	var known []acknowledged
	// boot starts OCX again, and checks all that was acknowledged before.
	boot := func(script string) *vm.Guest {
		t.Helper()
		if len(known) == 0 {
			return vm.Boot(t, vm.Config{Disk: disk, Script: startOnTheDisk + script})
		}
		var hashes []string
		for _, r := range known {
			hashes = append(hashes, r.Hash)
		}
		g := vm.Boot(t, vm.Config{Disk: disk, Script: startOnTheDisk + "receipts " + strings.Join(hashes, " ") + "\n" + script})
		if diff := cmp.Diff(known, receiptsIn(t, g.Await(`"receipts"`))); diff != "" {
			t.Errorf("the cut changed the record (-before +after):\n%s", diff)
		}
		return g
	}
	cutAfterReceipts := func(g *vm.Guest) {
		t.Helper()
		line := g.Await(`"receipts"`)
		g.CutPower()
		known = append(known, receiptsIn(t, line)...)
	}

	// A secret, a run that is under way at the cut, a run that has ended, its commit, and a post.
	cutAfterReceipts(boot(`
		printf survives | ocx secret kept
		running=$(ocx --json create 'sleep 600' --pattern run/shell | field run)
		commit='echo 1 >f; fossil add f; fossil commit --branch "$USER" -m work'
		ocx --json create "$commit" --pattern run/shell --wait >/tmp/ended
		ended=$(field run </tmp/ended)
		post=$(ocx --json post "$ended" 'Well done.' | field post)
		receipts "$running" "$ended" "$post" $(grep -oP 'New_Version: \K\w+' /tmp/ended | sed -n 1p)`))
	if len(known) != 4 {
		t.Fatalf("want two runs, a post and a commit, got %v", known)
	}
	running, ended := known[0].Hash, known[1].Hash

	// Another secret, and a person's push, which Fossil takes by itself.
	cutAfterReceipts(boot(`
		login=$(field credentials </tmp/up)
		mkdir /tmp/tree; cd /tmp/tree
		fossil clone --save-http-password "http://$(field login <"$login"):$(field password <"$login")@127.0.0.1:8080" ../clone.fossil >/dev/null
		fossil open ../clone.fossil >/dev/null
		echo 2 >g; fossil add g
		# A cut in the midst of an export leaves this, but only now and then.
		lock=/data/root/repos/widget.fossil.ocx/git/mirror.git/refs/ocx/export.lock
		mkdir -p "${lock%/*}"; touch "$lock"
		printf 'is late' | ocx secret later
		receipts "$(fossil commit -m pushed | grep -oP 'New_Version: \K\w+')"`))

	out := boot(`
		ocx thread ` + ended + `
		until ocx thread ` + running + ` | grep -i lost; do sleep 1; done
		ocx create 'echo "$A, $B" | tr a-z A-Z; cat g' --pattern run/shell --set 'process.env={"A":"$$secret:kept$$","B":"$$secret:later$$"}' --wait
		ocx checkup || true
		ocx export
		fossil test-integrity -R "$(field repository </tmp/up)"`).Wait()
	ocxtest.Contains(t, out, "Well done.", "SURVIVES, IS LATE", " 0 errors")
	if strings.Count(out, "# mend it") != 1 || !strings.Contains(out, "ocx resume "+running[:10]) {
		t.Errorf("the checkup should find the lost run, and nothing else:\n%s", out)
	}
}
