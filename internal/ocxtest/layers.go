package ocxtest

import (
	"encoding/json"
	"os"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// Shell returns the layers of a run that is nobody, runs a script in a default sandbox, and posts
// what it prints. Each of sets changes them as `create --set` does.
func (p *Project) Shell(script string, sets ...string) protocol.Layers {
	p.t.Helper()
	keep := protocol.Size(64 << 10)
	layers := protocol.Layers{
		Workspace: []protocol.Step{{Step: protocol.StepDirectory, At: "$$root$$/tests/$$run$$", RemoveOn: "saved"}},
		Sandbox:   &protocol.Sandbox{},
		Process:   protocol.Process{Command: []string{"/bin/sh", "-c", script}, Keep: protocol.Keep{Stdout: &keep, Stderr: &keep, StdoutWhen: "always"}},
	}
	for _, set := range sets {
		Must(p.t, layers.Set(set))
	}
	return layers
}

// SignedIn is Shell for a run that acts as its process user.
func (p *Project) SignedIn(script string, sets ...string) protocol.Layers {
	p.t.Helper()
	layers := p.Shell(script, sets...)
	layers.Workspace = append(layers.Workspace, protocol.Step{Step: protocol.StepPassword})
	return layers
}

// Checkout is SignedIn for a run in a checkout of trunk.
func (p *Project) Checkout(script string, sets ...string) protocol.Layers {
	p.t.Helper()
	layers := p.SignedIn(script, sets...)
	layers.Workspace = append(layers.Workspace,
		protocol.Step{Step: protocol.StepClone, Into: "$$workspace$$/clone"},
		protocol.Step{Step: protocol.StepCheckout, Of: "trunk", Into: "$$workspace$$/tree"})
	return layers
}

// Pattern saves layers as a file, and returns its path.
func (p *Project) Pattern(layers protocol.Layers) string {
	p.t.Helper()
	file, err := os.CreateTemp(p.Home, "pattern-*.json")
	Must(p.t, err)
	defer file.Close()
	Must(p.t, json.NewEncoder(file).Encode(layers))
	return file.Name()
}

// Send creates a run of layers, with these further arguments, and returns its hash.
func (p *Project) Send(layers protocol.Layers, args ...string) string {
	p.t.Helper()
	return p.Do(append([]string{"create", "a test", "--pattern", p.Pattern(layers)}, args...)...)
}

// RunText returns a run of layers as another client would write it, past every check of `create`.
func (p *Project) RunText(layers protocol.Layers) string {
	return protocol.Run{Objective: "a test", Layers: layers}.Message(p.Node, "").Text("A run.")
}

// SavePattern saves layers as a wiki page, as the admin.
func (p *Project) SavePattern(page string, layers protocol.Layers) {
	p.t.Helper()
	text, err := json.Marshal(layers)
	Must(p.t, err)
	p.Push(p.Admin, &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: p.Admin, Page: page, Text: string(text)})
}
