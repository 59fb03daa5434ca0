package app

import "ocx/internal/tool"

// needLinux refuses to be a server or a node on any other system, before anything has been made.
func needLinux(system string) error {
	if system == "linux" {
		return nil
	}
	return tool.Errorf(tool.Setup, "servers and nodes need Linux, so run OCX in a Linux VM; this ocx can then be its client").
		WithFix("brew install lima && limactl start --name ocx template:debian   # the rest is under macOS in docs/install.md")
}
