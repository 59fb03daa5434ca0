//go:build vm

package e2e

import (
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/ocxtest/vm"
)

func TestAGuestBoots(t *testing.T) {
	t.Parallel()
	out := vm.Run(t, vm.Config{Disk: vm.NewDisk(t, 64), Script: `ocx help >/dev/null; cat /sys/fs/cgroup/cgroup.controllers; df /data; bwrap --unshare-all --ro-bind / / awk 'BEGIN{print "boxed"}'`})
	t.Log(out)
	ocxtest.Contains(t, out, "memory", "/dev/vda", "boxed")
}

func TestAGuestBootsSystemd(t *testing.T) {
	t.Parallel()
	out := vm.Run(t, vm.Config{Systemd: true, Script: `cat /proc/uptime; systemd-run --wait --pipe -p Delegate=yes cat /proc/self/cgroup; systemctl --failed
systemctl start user@1000; setpriv --reuid 1000 --regid 1000 --clear-groups env XDG_RUNTIME_DIR=/run/user/1000 HOME=/home/user systemctl --user is-system-running --wait; cat /proc/uptime`})
	t.Log(out)
	ocxtest.Contains(t, out, "system.slice")
}
