package app

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/client"
	"ocx/internal/daemon"
	"ocx/internal/handover"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

var upTool = tool.Define(tool.Spec{
	Name: "up", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Serve a project and take its runs on this machine, in one command. The first time, it makes the project, its admin and its node; after that it carries on with them.",
}, asCurrentRelease("up", up))

type upInput struct {
	Source string `json:"source,omitempty" arg:"optional" text:"true" doc:"the path or URL of a git repository to import, or a Fossil file to serve where it lies; by default, an empty project"`
	Depth  int    `json:"depth,omitempty" doc:"import only this many commits of each branch"`
	Listen string `json:"listen,omitempty" doc:"HOST:PORT; by default the last one used, or 127.0.0.1:8629"`
	Try    bool   `json:"try,omitempty" doc:"first send a run, and show its result"`
	reach
	upgrades
}

type upResult struct {
	served
	Clone       string                  `json:"clone" doc:"the code of this machine"`
	Environment *runs.EnvironmentResult `json:"environment,omitempty" doc:"the project's environment, if it has just been drafted"`

	tried    *tool.Page
	stranded []record.Obstacle
	prelude  []string // what a shell needs before the commands work in it
	stopped  bool
	goingOn  []string
}

func up(ctx context.Context, call *tool.Call, in upInput, process *handover.Process) (result upResult, err error) {
	dir := root.Dir(call.Root)
	if dir.Exhausted() && !call.DryRun {
		dir.Reserve().Spend(ctx) // Starting writes a few small files.
	}
	if problems := daemon.Check(ctx, dir); len(problems) > 0 {
		return result, problems[0]
	}
	// The root's files say where its server is, so a second `up` must stop before it writes any.
	node := daemon.Config{Root: dir, Log: logger()}
	if !call.DryRun {
		if node.Lock, err = lockRoot(process, dir); err != nil {
			return result, err
		}
		defer node.Lock.Close()
	}
	socket, err := in.check(call)
	if err != nil {
		return result, err
	}
	home, err := settle(ctx, call, in)
	if err != nil {
		return result, err
	}
	if _, unmade := os.Stat(home.Repository); call.DryRun && unmade == nil {
		if err := errors.Join(rehearse(ctx, home.Repository), rehearseNode(dir)); err != nil {
			return result, err
		}
	}
	err = call.Change("serve "+home.Repository+" on "+home.Listen+", and take its runs", func() error {
		if err := socket.listen(process, home.Listen); err != nil {
			return err
		}
		defer socket.listener.Close()
		s, err := socket.open(ctx, call, "", home.Repository)
		if err != nil {
			return err
		}
		defer s.record.Close()
		s.Import = home.imported
		s.warnOfMove(ctx, call)
		home.Listen = socket.listener.Addr().String()
		if err := home.save(dir); err != nil {
			return err
		}
		if err := s.ready(ctx, call); err != nil {
			return err
		}
		if err := setDefaultLogin(dir, s); err != nil {
			return err
		}
		result, err = s.run(ctx, call, process, node, in.Try && !process.Resumed())
		return err
	})
	return result, err
}

// warnOfMove says so if runs that outlived the last `up` will look for their server at another address.
func (s *site) warnOfMove(ctx context.Context, call *tool.Call) {
	before, err := client.ReadCredentials(root.Dir(call.Root).Login())
	if err != nil || before.Server == s.URL {
		return
	}
	open, _ := s.record.OpenRuns(ctx) // Serving reports a record that cannot be read.
	if slices.ContainsFunc(open, func(run record.Run) bool { return run.State.Phase == protocol.Running }) {
		call.Progress("Runs that are going on still look for this server at %s. They can report, and be stopped, only once it is there again.", before.Server)
	}
}

// run serves and takes runs until ctx ends, and then says which runs go on.
func (s *site) run(ctx context.Context, call *tool.Call, process *handover.Process, config daemon.Config, try bool) (upResult, error) {
	node, err := newDaemon(config)
	if err != nil {
		return upResult{}, err
	}
	drafted := s.draftEnvironment(ctx, call)
	greet := func(ctx context.Context) (err error) {
		ready := upResult{served: s.served, Clone: node.Clone(), Environment: drafted, prelude: prelude(call.Root)}
		ready.stranded = s.strandedByRestore(ctx, node.Clone())
		if try {
			if ready.tried, err = s.tryRun(ctx, call); err != nil {
				return err
			}
		}
		announce(call, process, ready)
		<-ctx.Done()
		return nil
	}
	if err := together(ctx, s.socket.serve, node.Run, greet); err != nil {
		return upResult{}, err
	}
	open, err := s.record.OpenRuns(context.WithoutCancel(ctx))
	result := upResult{served: s.served, Clone: node.Clone(), stopped: true}
	for _, run := range open {
		if run.State.Phase == protocol.Running {
			result.goingOn = append(result.goingOn, protocol.Short(run.Hash)+"  "+run.Title)
		}
	}
	return result, err
}

// strandedByRestore returns one run for each other machine of this root's node that has not taken its runs
// up again since a restore. After a restore into a new root, that is the machine whose place this one takes.
func (s *site) strandedByRestore(ctx context.Context, ownClone string) []record.Obstacle {
	// Serving reports a record that cannot be read.
	open, _ := s.record.OpenRuns(ctx)
	restored, _ := s.record.Vault.Restored(ctx)
	machines, _ := s.record.Vault.Machines(ctx)
	back := map[string]bool{"": true, ownClone: true} // by clone
	for _, m := range machines {
		if m.Heard.After(restored.Time) {
			back[m.Clone] = true
		}
	}
	open = slices.DeleteFunc(open, func(run record.Run) bool { return run.Node != s.Node || back[run.State.Clone] })
	obstacles, _ := s.record.Stranded(ctx, open)
	slices.SortStableFunc(obstacles, func(a, b record.Obstacle) int { return strings.Compare(a.Fix, b.Fix) })
	return slices.CompactFunc(obstacles, func(a, b record.Obstacle) bool { return a.Fix == b.Fix })
}

const firstObjective = `echo "Hello from $USER, in a sandbox, in a checkout of $(fossil branch current)."`

// tryRun sends a run as any user would, and returns what they would see.
func (s *site) tryRun(ctx context.Context, call *tool.Call) (*tool.Page, error) {
	credentials, err := client.ReadCredentials(s.Credentials)
	if err != nil {
		return nil, err
	}
	remote, err := client.New(credentials)
	if err != nil {
		return nil, err
	}
	args, err := runs.Create.Parse(map[string][]string{
		"objective": {firstObjective}, "pattern": {"run/shell"}, "title": {"A first run"}, "login": {s.Node}, "wait": {"true"},
	})
	if err != nil {
		return nil, err
	}
	answer := runs.Create.Follow(ctx, call, remote, args, remote.Forward(ctx, runs.Create, args))
	if !answer.OK {
		return nil, answer.Err()
	}
	return tool.Show(answer.Result), nil
}

func prelude(dir string) (commands []string) {
	if self, err := release.Lasting(); err == nil {
		if _, err := exec.LookPath("ocx"); err != nil {
			commands = append(commands, "export PATH="+tool.Quote(filepath.Dir(self))+`:"$PATH"`)
		}
	}
	if usual, err := root.Find(""); err != nil || string(usual) != dir {
		commands = append(commands, "export OCX_ROOT="+tool.Quote(dir))
	}
	return commands
}

func (r upResult) Show(p *tool.Page) {
	if r.stopped {
		p.Line("OCX is down. Start it again to carry on with the same project.")
		if len(r.goingOn) == 0 {
			p.Line("No run is going on.")
			return
		}
		p.Line("These runs go on, and report when it is back:")
		for _, run := range r.goingOn {
			p.Line("  %s", run)
		}
		return
	}
	if r.Environment != nil {
		r.showDraft(p)
	}
	if r.tried != nil {
		p.Blocks = append(p.Blocks, r.tried.Blocks...)
	}
	if r.tried != nil || r.Environment != nil {
		p.Heading("Ready")
	}
	r.served.Show(p)
	p.Note("Ctrl-C ends it. In another terminal:")
	for _, command := range r.prelude {
		p.Next(command, "first")
	}
	for _, obstacle := range r.stranded {
		p.Bad("Run %s %s.", protocol.Short(obstacle.Run), obstacle.Why)
		p.Next(obstacle.Fix, "move all its runs here, if it has")
	}
	p.Next("ocx create 'echo hello' --pattern run/shell --wait", "run a script in a sandbox")
	p.Next("ocx status --all", "see the runs")
	p.Next("ocx patterns", "see what else can run")
}
