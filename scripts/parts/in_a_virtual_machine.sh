# For what needs a machine of its own: cgroups, a real systemd, and power cuts. Each guest keeps a core busy.
OCX_TEST_VM=$(scripts/install-vm)
export OCX_TEST_VM
tagged vm -parallel 2
