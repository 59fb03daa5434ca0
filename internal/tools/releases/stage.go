package releases

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/apps"
	"ocx/internal/checkout"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

var stageTool = tool.Define(tool.Spec{
	Name: "stage", Group: group, Where: tool.Host, Changes: true,
	Doc: "Check and build a checkout as its ocx-release.json says, smoke the result, and offer it as next. " +
		"What is served stays as it is until accept.\n\n" +
		"The checkout's commands run as you, in no sandbox. OCX goes into the root; an app goes beside the repository that -R names.",
}, stage)

type stageInput struct {
	Checkout string `json:"checkout" doc:"the folder of a Fossil checkout in which every change is committed"`
	App      string `json:"app,omitempty" doc:"which of its releases to make; by default ocx"`
	Into     string `json:"into,omitempty" doc:"only write the release's three files to this folder, as a builder does"`
	Checkin  string `json:"checkin,omitempty" doc:"with --into: the folder is no checkout, but holds the files of this check-in"`
}

func stage(ctx context.Context, call *tool.Call, in stageInput) (result offered, err error) {
	b := build{call: call, program: cmp.Or(in.App, release.OCX), top: absolute(call, in.Checkout), checkin: in.Checkin}
	store, err := in.store(call, b.program)
	if err != nil {
		return result, err
	}
	if in.Checkin == "" {
		if b.top, b.checkin, err = committed(ctx, b.top, true); err != nil {
			return result, err
		}
	}
	r, err := b.run(ctx)
	if err != nil {
		return result, err
	}
	if in.Checkin == "" && !call.DryRun {
		// What is released must be the check-in that names it, whatever was done to the folder meanwhile.
		if _, now, err := committed(ctx, b.top, false); err != nil || now != b.checkin {
			return result, tool.Errorf(tool.Conflict, "the checkout changed during the build: %w", cmp.Or(err, fmt.Errorf("it is now of %.12s", now)))
		}
	}
	result = offered{App: r.Program, Release: r.Name, Gate: r.Gate}
	if in.Into != "" {
		result.Folder = absolute(call, in.Into)
		return result, call.Change("write the release to "+result.Folder, func() error { return r.Write(result.Folder) })
	}
	result.Folder, result.Staged = store.Folder(r.Name), true
	return result, offer(ctx, call, store, r)
}

// store returns where the release is to be offered, or "" if it is not.
func (in stageInput) store(call *tool.Call, program string) (release.Store, error) {
	served, direct := call.Env.(*record.Record)
	switch err := release.CheckFileName(program); {
	case err != nil || in.Into != "":
		return "", err
	case in.Checkin != "":
		return "", tool.Errorf(tool.Invalid, "--checkin goes only with --into: what is staged must come from a checkout")
	case program == release.OCX:
		return release.Of(root.Dir(call.Root)), nil
	case !direct:
		return "", tool.Errorf(tool.Invalid, "an app is staged beside its served repository, so name that file").
			WithFix("add -R FILE; or, away from the server, send a run of %s and import it", stagePattern)
	}
	app, err := apps.Of(served.Repo, program)
	return app.Store, err
}

func absolute(call *tool.Call, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(call.Dir, path)
}

// committed returns the top and the check-in of the checkout around dir, unless a tracked file has
// changed or, if strict, there is a new one that nothing ignores.
func committed(ctx context.Context, dir string, strict bool) (top, checkin string, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", "", tool.Errorf(tool.NotFound, "there is no such checkout: %w", err)
	}
	c, err := checkout.Open(ctx, dir)
	if err != nil {
		return "", "", err
	}
	defer c.Close()
	changes, err := c.Changes(ctx)
	if !strict {
		changes = slices.DeleteFunc(changes, func(c checkout.Change) bool { return c.How == "new" })
	}
	if err == nil && len(changes) > 0 {
		err = tool.Errorf(tool.Conflict, "%s has changes that are not committed: %d, such as %.200q (%s)", c.Top, len(changes), changes[0].Path, changes[0].How).
			WithFix("commit or revert them; list what a build leaves in .gitignore or .fossil-settings/ignore-glob")
	}
	return c.Top, c.Checkin, err
}

// A build makes one release of the files of a check-in.
type build struct {
	call                  *tool.Call
	program, top, checkin string
}

func (b build) run(ctx context.Context) (r release.Release, err error) {
	r.Program = b.program
	if r.Name, err = release.NameOf(b.checkin); err != nil {
		return r, err
	}
	plan, err := release.ReadPlan(b.top, b.program)
	if err != nil {
		return r, err
	}
	folder, err := checkout.OpenFolder(b.top)
	if err != nil {
		return r, err
	}
	defer folder.Close()
	for _, line := range append(slices.Clone(plan.Checks), plan.Build) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		command := checkout.Test{Command: []string{"env", "OCX_RELEASE=" + r.Name, "/bin/sh", "-ec", line}, Timeout: plan.Timeout}
		if err := b.call.Change("run "+line, func() error { return b.step(ctx, folder, line, command) }); err != nil {
			return r, err
		}
	}
	if b.call.DryRun {
		return r, nil
	}
	product, err := plan.Product(b.top)
	r.Files = map[string][]byte{b.program: product}
	r.Gate = fmt.Sprintf("green at %s: %d of %[2]d checks passed; built %s", time.Now().UTC().Format(time.RFC3339), len(plan.Checks), b.program)
	return r, err
}

func (b build) step(ctx context.Context, folder *checkout.Folder, line string, command checkout.Test) error {
	b.call.Progress("%s", line)
	output := tool.Printer{Call: b.call}
	outcome, err := folder.Run(ctx, command, &output)
	output.Flush()
	if err == nil && !outcome.Passed {
		err = tool.Errorf(tool.Refused, "the gate is red: %q failed: %s\n%s", line, outcome.Why, strings.TrimSpace(outcome.Output))
	}
	return err
}
