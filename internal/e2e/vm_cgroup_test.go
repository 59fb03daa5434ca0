//go:build vm

package e2e

import (
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/ocxtest/vm"
)

// underSystemd installs OCX's own unit in the scope that it is given, and tries runs under it.
const underSystemd = `set -eu
scope=$1
wait_for() { echo "waiting for: $1"; for _ in $(seq 60); do eval "$1" >/dev/null 2>&1 && return; sleep 2; done; echo "never: $1"; ocx status --all; exit 1; }
send() { ocx --json create "$1" --pattern run/shell "${@:2}" | grep -o '"run": *"[0-9a-f]*' | grep -o '[0-9a-f]*$'; }
mkdir -p ~/.local/share/ocx/settings
echo '{"min_free": "16M"}' > ~/.local/share/ocx/settings/node.json
ocx service up --scope $scope >/dev/null
systemctl --$scope start ocx-up
wait_for 'test -e ~/.local/share/ocx/login.json && ocx status'
unit=/sys/fs/cgroup$(systemctl --$scope show -P ControlGroup ocx-up)

lasting=$(send 'sleep 9999')
wait_for "ocx status $lasting | grep '% CPU'"
group=$(echo $unit/run-$lasting-*)
limit=$(cat $group/memory.max)
echo "weight $(cat $unit/main/cpu.weight), tasks $(cat $group/pids.max), memory $((limit * 100 / 1024 / $(awk '/MemTotal/ {print $2}' /proc/meminfo) / 10))0%"

# The kernel's own memory is beyond what polling sees. This is held by sockets that nobody reads.
hoard='use Socket; for (1..400) { socketpair(my $a, my $b, AF_UNIX, SOCK_STREAM, 0); send($a, "x" x 200000, MSG_DONTWAIT); push @all, $a, $b }'
hoarder=$(send "perl -e '$hoard'" --set 'limits.memory="16M"')
wait_for "ocx status $hoarder | grep -E 'reached|exited|killed|failed'"
echo "the hoarder $(ocx status $hoarder | grep -m 1 -oE 'reached its memory limit|exited.*|killed.*|failed.*')"

systemctl --$scope restart ocx-up
wait_for "grep -x $limit $group/memory.max"
wait_for "ocx status $lasting | grep working"
echo "the run has outlasted a restart, with its limit"

# Even a watcher that is killed leaves no cgroup behind.
kill -KILL $(for pid in $(cat $unit/main/cgroup.procs); do grep -qa watch /proc/$pid/cmdline && echo $pid; done)
wait_for "! ls -d $unit/run-*"
echo "no cgroup is left"
`

func TestOurUnitsGiveEachRunACgroup(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"as root": `bash /share/try system`,
		"as an ordinary user": `systemctl start user@1000
			cd /home/user
			setpriv --reuid 1000 --regid 1000 --clear-groups env XDG_RUNTIME_DIR=/run/user/1000 HOME=/home/user USER=user bash /share/try user`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := vm.Run(t, vm.Config{Systemd: true, Script: script + ` || { journalctl --no-pager -n 40; exit 1; }`, Files: map[string]string{"try": underSystemd}})
			ocxtest.Contains(t, out, "weight 1000, tasks 1056, memory 70%", "the hoarder reached its memory limit", "outlasted a restart", "no cgroup is left")
		})
	}
}
