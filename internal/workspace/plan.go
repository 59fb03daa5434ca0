package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/beneath"
)

// A Workspace is a granted run's folder, and the run's view of the host.
type Workspace struct {
	Site
	grant  protocol.Grant
	record runstate.Workspace
	into   map[int]string // of each step that has one, relative to the workspace
	tree   string         // likewise
	caches []cache
	lost   bool // an earlier attempt's workspace is gone

	onHost protocol.Values // for paths that the node opens
	// Values fill what the run sees: its paths follow workspace_at.
	Values protocol.Values
}

// Plan works out where everything of a run goes. It changes nothing.
func Plan(site Site, grant protocol.Grant) (*Workspace, error) {
	run := grant.Run
	values := run.Values().
		Set(protocol.VarRoot, site.Root.Workspaces()).
		Set(protocol.VarRun, site.Run).
		Set(protocol.VarCheckin, cmp.Or(grant.Checkin, run.Checkin)).
		Set(protocol.VarRelease, site.Release).
		Set(protocol.VarNode, grant.Node).
		Set(protocol.VarProcessUser, grant.ProcessUser).
		Set(protocol.VarRepositoryName, grant.RepositoryName).
		Set(protocol.VarServerURL, site.Client.URL())

	record, err := site.Folder.Workspace().Load()
	if err != nil {
		return nil, err
	}
	if record.Path == "" {
		directory := run.Steps()[0]
		if record.Path, err = place(site.Root, directory.At, values); err != nil {
			return nil, stepError(0, directory, err)
		}
		record.SeenAt, record.RemoveSaved, record.Unconfined = record.Path, directory.RemoveOn == "saved", run.Sandbox == nil
		if run.Sandbox != nil && run.Sandbox.WorkspaceAt != "" {
			record.SeenAt = filepath.Clean(values.Set(protocol.VarWorkspace, record.Path).Fill(run.Sandbox.WorkspaceAt))
		}
	}
	w := &Workspace{Site: site, grant: grant, record: record, into: map[int]string{}}
	w.noticeLoss()
	w.locate(values)
	for i, step := range run.Steps() {
		if step.Into == "" {
			continue
		}
		into := absolute(record.Path, w.onHost.Fill(step.Into))
		if !within(record.Path, into) {
			return nil, stepError(i, step, fmt.Errorf("%s is outside the workspace; write into as $$workspace$$/NAME", into))
		}
		if w.into[i] = filepath.Clean("." + into[len(record.Path):]); step.Step != protocol.StepClone {
			w.tree = w.into[i]
			w.locate(values)
		}
	}
	return w, nil
}

// locate adds the workspace and the tree to values, as the host and as the run sees them.
func (w *Workspace) locate(values protocol.Values) {
	at := func(base string) protocol.Values {
		return values.Set(protocol.VarWorkspace, base).Set(protocol.VarTree, filepath.Join(base, w.tree))
	}
	w.onHost, w.Values = at(w.record.Path), at(w.record.SeenAt)
}

// Dir returns the folder in which the run's programs start.
func (w *Workspace) Dir() string {
	return absolute(filepath.Join(w.record.SeenAt, w.tree), w.Values.Fill(w.grant.Run.Process.Cwd))
}

// absolute returns path cleaned, and under base if it is relative.
func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

func stepError(i int, step protocol.Step, err error) error {
	return fmt.Errorf("step %d of the workspace (%s): %w", i+1, step.Step, err)
}

// SetSecrets gives the run's secrets these values, and returns its services with their variables filled.
func (w *Workspace) SetSecrets(secrets map[string]string, services map[string]protocol.Service) map[string]protocol.Service {
	for name, value := range secrets {
		w.Values = w.Values.Set(protocol.VarSecret+name, value)
	}
	filled := map[string]protocol.Service{}
	for name, s := range services {
		filled[name] = s.Fill(w.Values)
	}
	return filled
}

// Open opens a regular file of at most limit bytes that the run left in its workspace.
func (w *Workspace) Open(at string, limit int64) (*os.File, error) {
	path := absolute(filepath.Join(w.record.Path, w.tree), w.onHost.Fill(at))
	if !within(w.record.Path, path) && within(w.record.SeenAt, path) {
		path = filepath.Join(w.record.Path, path[len(w.record.SeenAt):])
	}
	if !within(w.record.Path, path) {
		return nil, errors.New("it is outside the workspace; write at as $$workspace$$/NAME")
	}
	// Another run may have put a link on the way to this workspace, too.
	base := w.record.Path
	if within(w.Root.Workspaces(), base) {
		base = w.Root.Workspaces()
	}
	return beneath.Open(base, filepath.Clean("."+path[len(base):]), limit)
}
