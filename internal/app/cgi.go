package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/server"
)

// IsCGI reports whether the program was started under a name by which Fossil's /ext knows it.
func IsCGI(program string) bool {
	name := filepath.Base(program)
	return name == "ocx2-cgi" || name == "ocx2-cgi-next"
}

// CGI answers one request from Fossil, and returns the exit status.
func CGI() int {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	// Fossil gives no PATH. Writes need a Fossil, and the best is the one that started us.
	path := "/usr/local/bin:/usr/bin:/bin"
	if parent, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid())); err == nil && filepath.Base(parent) == "fossil" {
		path = filepath.Dir(parent) + ":" + path
	}
	err := os.Setenv("PATH", path)
	if err == nil {
		err = server.ServeCGI(context.Background(), env, os.Stdin, os.Stdout, Tools(), logger())
	}
	if err != nil {
		logger().Error("cannot answer Fossil", "why", err)
		return 1
	}
	return 0
}
