package watcher

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"slices"

	"ocx/internal/client"
	"ocx/internal/gate"
	"ocx/internal/protocol"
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
	run := w.grant.Run
	config := gate.Config{
		Server: server.WithToken(w.grant.Token), Allow: w.allowed(), Changed: w.gateChanged, HeedResets: w.grant.Run.Process.Retries(),
		Allowance: w.askAllowance, RefuseAtCap: run.Process.Retries(),
		Budget: gate.Budget{Tokens: run.Limits.Tokens, TokensPerDay: run.Limits.TokensPerDay, Spent: w.grant.Spent},
	}
	config.HostNetwork = w.sharesNetwork()
	var listener net.Listener
	if w.gateURL = fmt.Sprintf("http://127.0.0.1:%d", gatePort); w.sharesNetwork() {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return fmt.Errorf("opening the gate: %w", err)
		}
		config.Prefix = "/" + rand.Text()
		w.gateURL = "http://" + listener.Addr().String() + config.Prefix
	}
	w.gate = gate.New(config)
	for name := range run.Process.Services {
		w.space.Values = w.space.Values.Set(protocol.VarService+name, w.gateURL+gate.ServicePath(name))
	}
	w.useSecrets(w.grant.Secrets)
	if listener != nil {
		go w.serveGate(listener)
	}
	return nil
}

// allowed returns the hosts that the gate's proxy reaches.
func (w *watcher) allowed() []string {
	if w.sharesNetwork() {
		return nil
	}
	return w.grant.Run.Sandbox.Network.Allow
}

func (w *watcher) serveGate(listener net.Listener) {
	if err := w.gate.Serve(listener); err != nil {
		w.Log.Error("the gate has stopped", "why", err)
	}
}

// gateEnv returns the variables that lead a program to the gate. It is the proxy even when it allows
// no host, so that a program is told why it is refused, and `status` can say what to allow.
func (w *watcher) gateEnv() []string {
	env := []string{"OCX_SERVER=" + w.gateURL, "OCX_RUN=" + w.Run}
	if w.sharesNetwork() {
		return env
	}
	proxy := gate.ProxyEnv(w.gateURL, w.allowed())
	for _, name := range slices.Sorted(maps.Keys(proxy)) {
		if _, own := w.grant.Run.Process.Env[name]; !own {
			env = append(env, name+"="+proxy[name])
		}
	}
	return env
}
