package authority

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/sandbox/system"
)

// isolable says what keeps a run from being isolated on any node. It names the keys that such a run
// may have, so that a key which the protocol gains later is closed until it is listed here.
func isolable(run protocol.Run) error {
	p, s, at := run.Process, run.Sandbox, run.Steps()[0].At
	switch {
	case s == nil:
		return errors.New("it needs a sandbox")
	case len(run.Secrets()) > 0:
		return errors.New("it may use no secret")
	case run.Has(protocol.StepCache):
		return errors.New("it may have no cache")
	case !strings.HasPrefix(at, "$$root$$/") || !strings.Contains(at, "$$run$$") || strings.Contains(at, ".."):
		return errors.New("its directory must be a new one, such as $$root$$/$$run$$")
	case slices.ContainsFunc(p.UnversionedFiles, func(f protocol.Share) bool { return !strings.Contains(f.As, "$$run$$") }):
		return errors.New("the name of each shared file must hold $$run$$")
	case slices.ContainsFunc(s.ReadWrite, func(p string) bool { return p != "$$workspace$$" }):
		return errors.New("sandbox.read_write may hold only $$workspace$$")
	}
	allowed := protocol.Layers{
		Parameters: run.Parameters, Senders: run.Senders, Environment: run.Environment, Workspace: run.Workspace, Limits: run.Limits,
		EnvironmentOptional: run.EnvironmentOptional,
		Sandbox: &protocol.Sandbox{
			UID: s.UID, GID: s.GID, Proc: s.Proc, Dev: s.Dev, Tmp: s.Tmp, CreatedFiles: s.CreatedFiles, WorkspaceAt: s.WorkspaceAt,
			IsolateTerminal: s.IsolateTerminal, EndsWithParent: s.EndsWithParent, ReadWrite: s.ReadWrite,
			// These are for the node to allow.
			ReadOnly: s.ReadOnly, Programs: s.Programs, Homes: s.Homes, Network: s.Network, Nested: s.Nested,
		},
		Process: protocol.Process{
			Command: p.Command, Cwd: p.Cwd, Env: p.Env, Keep: p.Keep, Session: p.Session, Hears: p.Hears, Ends: p.Ends,
			Deliveries: p.Deliveries, Terminal: p.Terminal, TerminalReady: p.TerminalReady, Reply: p.Reply, Branches: p.Branches,
			UnversionedFiles: p.UnversionedFiles, Services: p.Services, Checkins: p.Checkins, Schedule: p.Schedule,
			Compact: p.Compact, Clear: p.Clear, Retry: p.Retry, Background: p.Background, Agent: p.Agent,
		},
	}
	if key := protocol.Difference(allowed, run.Layers); key != "" {
		return fmt.Errorf("it may not have %s", key)
	}
	return nil
}

// Isolate returns an isolated run as a node with these settings runs it, or why that node will not.
func Isolate(run protocol.Run, node protocol.RSenders) (protocol.Run, error) {
	s := *run.Sandbox
	if node.Off {
		return run, errors.New("this node takes no isolated runs")
	}
	limits, err := capped(run.Limits, node.Caps())
	if err = cmp.Or(isolatedSandbox(s, len(run.Process.Services) > 0, node), err); err != nil {
		return run, fmt.Errorf("%w; the node's owner can allow more in settings/r-senders.json", err)
	}
	s.Nested = cmp.Or(s.Nested, new(false))
	run.Sandbox, run.Limits, run.Workspace = &s, limits, slices.Clone(run.Steps())
	// Where it asked to be could lie inside another run's workspace.
	run.Workspace[0].At = "$$root$$/isolated/$$run$$"
	return run, nil
}

func isolatedSandbox(s protocol.Sandbox, services bool, node protocol.RSenders) error {
	defaults := append(system.Paths(), "$$release$$")
	hosts := node.Allow
	if node.Network {
		hosts = s.Network.Allow
	}
	switch {
	case (s.Network.Host || services) && !node.Network:
		return errors.New("an isolated run may have neither the host's network nor services")
	case s.Nested != nil && *s.Nested && !node.Nested:
		return errors.New("an isolated run may not have sandbox.nested")
	}
	return cmp.Or(
		among("sandbox.read_only", s.ReadOnly, append(defaults, node.ReadOnly...)), among("sandbox.network.allow", s.Network.Allow, hosts),
		among("sandbox.programs", s.Programs, node.Programs), among("sandbox.homes", s.Homes, node.Homes))
}

func among(key string, asked, allowed []string) error {
	for _, item := range asked {
		if !slices.Contains(allowed, item) && !slices.Contains(allowed, strings.TrimSuffix(item, "/")) {
			return fmt.Errorf("an isolated run may not have %q in %s", item, key)
		}
	}
	return nil
}

func capped(l, caps protocol.Limits) (protocol.Limits, error) {
	err := cmp.Or(
		hold("wall", &l.Wall, caps.Wall), hold("cpu", &l.CPU, caps.CPU), hold("processes", &l.Processes, caps.Processes),
		hold("file_size", &l.FileSize, caps.FileSize), hold("memory", &l.Memory, caps.Memory),
		atMost("processors", l.Processors, caps.Processors), atMost("gpus", l.GPUs, caps.GPUs),
		hold("tokens", &l.Tokens, caps.Tokens), hold("tokens_per_day", &l.TokensPerDay, caps.TokensPerDay),
		hold("turns_without_person", &l.TurnsWithoutPerson, caps.TurnsWithoutPerson),
		hold("deliveries_per_hour", &l.DeliveriesPerHour, caps.DeliveriesPerHour))
	return l, err
}

// hold fills in a limit that was left out, and refuses one above its cap. A cap of zero is none.
func hold[T ~int | ~int64](name string, limit *T, most T) error {
	if *limit = cmp.Or(*limit, most); most > 0 && *limit > most {
		return fmt.Errorf("limits.%s may be at most %v for an isolated run", name, most)
	}
	return nil
}

// atMost caps what a run gets only by asking for it. Here a cap of zero allows none.
func atMost(name string, asked, most int) error {
	if asked > most {
		return fmt.Errorf("limits.%s may be at most %d for an isolated run", name, most)
	}
	return nil
}
