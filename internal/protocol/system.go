package protocol

// SystemPaths returns the paths of its host that a sandbox shows by default, and so those that any run
// may ask to read: programs, libraries, and the files of /etc that they need and that hold no secret.
func SystemPaths() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/terminfo",
		"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/localtime", "/etc/os-release", "/etc/protocols", "/etc/services",
	}
}
