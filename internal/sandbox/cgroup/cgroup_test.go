package cgroup

import "testing"

func TestOnlyTheNamedCgroupIsOurs(t *testing.T) {
	const ours = "/sys/fs/cgroup/system.slice/ocx.service"
	for membership, want := range map[string]Tree{
		"0::/system.slice/ocx.service\n":             ours,
		"0::/system.slice/ocx.service/main\n":        ours,
		"0::/system.slice/ocx.service/run-1-2\n":     "",
		"0::/system.slice/slurmd.service\n":          "",
		"0::/../ocx.service\n":                       "",
		"0::/\n":                                     "",
		"":                                           "",
		"4:memory:/\n0::/system.slice/ocx.service\n": "",
	} {
		if got := find("ocx.service", membership); got != want {
			t.Errorf("in %q: got %q, want %q", membership, got, want)
		}
	}
	t.Setenv(Variable, "")
	if got := Given(); got != "" {
		t.Errorf("with no name given: got %q", got)
	}
}
