//go:build soak

package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

const (
	serverAddress = "127.0.0.1:8629" // in the test's own network namespace
	nodeLogin     = "pool"
	secret        = "canary-7be04c19a6f3d852"
	clock         = "15:04:05.000"
)

var people = []string{"alice", "bruno", "chika"}

// A world is a server, and a pool of two machines. One gives its watchers namespaces, and one does not.
type world struct {
	t        *testing.T
	server   *host
	nodes    []*host
	patterns map[string]string // the file of each kind of run
	ledger   ledger
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, server: newHost(t, disks[0]), patterns: map[string]string{}}
	w.server.Repository = ocxtest.Call[struct{ Repository string }](w.server.Project, "project", "soak").Repository

	// The test keeps the repository closed until the end, so that each new server has to recover its log.
	repo, err := fossil.Open(w.server.Repository)
	ocxtest.Must(t, err)
	fossiltest.AddUser(t, repo, nodeLogin, "goC4wN")
	for _, person := range people {
		fossiltest.AddUser(t, repo, person, "a")
		w.signIn(w.server, person)
	}
	fossiltest.Checkout(t, repo).Commit(map[string]string{"README": "Fossil merges nothing into a project's first check-in."})
	ocxtest.Must(t, repo.Close())
	w.server.keepRunning("serve", "--listen", serverAddress)
	ocxtest.WaitFor(t, "the server to take the secret", func() bool {
		return w.server.TryWith(secret, "secret", "key", w.as(people[0])).OK
	})

	ocxtest.Must(t, os.Mkdir(inFolder("diaries"), 0o700))
	ocxtest.Must(t, os.Chmod(inFolder("diaries"), 0o777)) // A root node's sandboxes are another user.
	for _, kind := range kinds {
		w.patterns[kind.name] = w.server.Pattern(kind.layers(w.server.Project))
	}
	for i, name := range disks[1:] {
		node := newHost(t, name)
		settings := filepath.Join(node.Root, "settings", "node.json")
		ocxtest.Must(t, os.MkdirAll(filepath.Dir(settings), 0o700))
		ocxtest.Must(t, os.WriteFile(settings, fmt.Appendf(nil, `{"slots": 6, "min_free": "4M", "namespaces": %t}`, i == 0), 0o600))
		node.keepRunning("daemon", "--credentials", w.signIn(node, nodeLogin))
		w.nodes = append(w.nodes, node)
	}
	return w
}

// signIn saves credentials that reach the server over a host's link, and returns their file.
func (w *world) signIn(h *host, login string) string {
	file := filepath.Join(h.Home, login+".json")
	ocxtest.Must(w.t, client.Credentials{Server: h.link.url, Login: login, Password: fossiltest.Password(login)}.Save(file))
	return file
}

// as returns the flag that makes a command a person's.
func (w *world) as(person string) string {
	return "--credentials=" + filepath.Join(w.server.Home, person+".json")
}

func (w *world) hosts() []*host { return append([]*host{w.server}, w.nodes...) }
