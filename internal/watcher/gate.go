package watcher

import (
	"crypto/rand"
	"fmt"
	"net"

	"ocx/internal/client"
	"ocx/internal/gate"
)

// gatePort is where a sandbox with a network of its own finds the gate. It lies below the ports that
// the kernel hands out, and no common program wants it.
const gatePort = 7439

// sharesNetwork reports whether the run's programs are on the host's network.
func (w *watcher) sharesNetwork() bool {
	layer := w.grant.Run.Sandbox
	return layer == nil || layer.Network.Host
}

// openGate makes the run's gate. On the host's network, where any user can connect, it listens at once
// and under a secret prefix; otherwise each sandbox brings its own listener.
func (w *watcher) openGate() error {
	server, err := client.New(client.Credentials{Server: w.Client.URL()})
	if err != nil {
		return err
	}
	config := gate.Config{Server: server.WithToken(w.grant.Token)}
	if !w.sharesNetwork() {
		w.gate, w.gateURL = gate.New(config), fmt.Sprintf("http://127.0.0.1:%d", gatePort)
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("opening the gate: %w", err)
	}
	config.Prefix = "/" + rand.Text()
	w.gate, w.gateURL = gate.New(config), "http://"+listener.Addr().String()+config.Prefix
	go w.serveGate(listener)
	return nil
}

func (w *watcher) serveGate(listener net.Listener) {
	if err := w.gate.Serve(listener); err != nil {
		w.Log.Error("the gate has stopped", "why", err)
	}
}

// gateEnv returns the variables that lead a program to the gate.
func (w *watcher) gateEnv() []string { return []string{"OCX_SERVER=" + w.gateURL, "OCX_RUN=" + w.Run} }
