// Ocx lets people and programs work together through one Fossil repository. This one program is the
// command line, the server, the node, the first process of every sandbox, and the git that a run finds.
package main

import (
	"os"
	"path/filepath"

	"ocx/internal/app"
	"ocx/internal/githint"
	"ocx/internal/sandbox"
)

func main() {
	sandbox.Main()
	if app.IsCGI(os.Args[0]) {
		os.Exit(app.CGI())
	}
	if filepath.Base(os.Args[0]) == "git" {
		os.Exit(githint.Main(os.Args[1:]))
	}
	os.Exit(app.Main(os.Args[1:]))
}
