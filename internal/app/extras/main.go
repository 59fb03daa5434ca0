// Command extras writes what a package holds besides the program: man pages, shell completions and systemd
// units. It is a program of its own, so that ocx carries none of this. scripts/dist runs it.
//
//	extras PREFIX RELEASE TIME
package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ocx/internal/app"
	"ocx/internal/cli"
	"ocx/internal/manual"
	"ocx/internal/systemd"
)

// files holds contents by their paths under a prefix such as /usr.
type files map[string][]byte

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: extras PREFIX RELEASE TIME")
	}
	date, err := time.Parse(time.RFC3339, os.Args[3])
	all := files{}
	all.addManPages(manual.Edition{Release: os.Args[2], Date: date})
	if err = cmp.Or(err, all.addCompletions(), all.addUnits()); err == nil {
		err = all.write(os.Args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (f files) addManPages(edition manual.Edition) {
	for name, page := range manual.ManPages(app.Tools(), cli.Flags(), edition) {
		f["share/man/man1/"+name] = page
	}
}

// addCompletions adds scripts that ask the installed program, so they fit whatever tools it has.
func (f files) addCompletions() error {
	for shell, path := range map[string]string{
		"bash": "share/bash-completion/completions/ocx",
		"fish": "share/fish/vendor_completions.d/ocx.fish",
		"zsh":  "share/zsh/site-functions/_ocx",
	} {
		var script bytes.Buffer
		if cli.Main(context.Background(), []string{"completion", shell}, cli.Options{Tools: app.Tools(), Stdout: &script, Stderr: os.Stderr}) != 0 {
			return fmt.Errorf("no completions for %s", shell)
		}
		f[path] = script.Bytes()
	}
	return nil
}

// addUnits adds a user's unit for each role, and a system's template whose instance names the account.
// Both use that account's own root, where its commands find their login.
func (f files) addUnits() error {
	for _, role := range []string{"up", "serve", "daemon"} {
		command := []string{"ocx", role}
		for path, unit := range map[string]systemd.Unit{
			"lib/systemd/user/ocx-" + role + ".service":    {Description: "OCX " + role, Command: command},
			"lib/systemd/system/ocx-" + role + "@.service": {Description: "OCX " + role + " for %i", Command: command, System: true, Account: "%i"},
		} {
			text, err := unit.Text()
			if err != nil {
				return err
			}
			f[path] = []byte(strings.TrimPrefix(text, systemd.Mark))
		}
	}
	return nil
}

func (f files) write(prefix string) error {
	for path, content := range f {
		path = filepath.Join(prefix, path)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
