// Ocx lets people and programs work together through one Fossil repository. This one program is the
// command line, the server, the node, and the first process of every sandbox.
package main

import (
	"os"

	"ocx/internal/app"
	"ocx/internal/sandbox"
)

func main() {
	sandbox.Main()
	if app.IsCGI(os.Args[0]) {
		os.Exit(app.CGI())
	}
	os.Exit(app.Main(os.Args[1:]))
}
