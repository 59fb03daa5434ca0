package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/sandbox"
	"ocx/internal/tool"
)

const (
	defaultID  = 1000
	systemPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
)

// View returns the run's sandbox, and its programs' environment. Ask for it anew for each sandbox: it
// checks paths that the last one could write.
func (w *Workspace) View() (spec sandbox.Spec, env []string, err error) {
	run := w.grant.Run
	layer := cmp.Or(run.Sandbox, &protocol.Sandbox{})
	programs, path, err := w.programs(layer)
	if err != nil {
		return spec, nil, err
	}

	vars := map[string]string{
		"HOME": w.record.SeenAt, "USER": w.grant.ProcessUser, "LOGNAME": w.grant.ProcessUser,
		"LANG": "C.UTF-8", "PATH": systemPath, "FOSSIL_HOME": w.fossilHome(w.record, layer.Dev),
	}
	w.addGPUVariables(vars)
	for name, value := range run.Process.Env {
		vars[name] = w.Values.Fill(value)
	}
	vars["PATH"] = strings.Join(slices.Concat([]string{w.Release}, path, []string{vars["PATH"]}), ":")
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	if run.Sandbox == nil {
		return sandbox.Spec{Unconfined: true}, env, nil
	}

	spec = sandbox.Spec{
		UID: *cmp.Or(layer.UID, new(defaultID)), GID: *cmp.Or(layer.GID, new(defaultID)),
		Proc: layer.Proc, Dev: layer.Dev, Tmp: layer.Tmp, Scratch: w.Folder.Scratch(),
		Capabilities: layer.LinuxCapabilities, HostNetwork: layer.Network.Host, Nested: *cmp.Or(layer.Nested, new(true)),
	}
	if spec.Binds, err = w.binds(layer, programs, vars["HOME"]); err != nil {
		return spec, nil, err
	}
	if layer.ReadOnly == nil {
		spec.Etc, err = etcCopy(w.Root)
		if err != nil {
			return spec, nil, err
		}
	}
	if w.hasGPUs() {
		spec.Devices = w.Settings.Slurm.Devices()
	}
	spec.Files = w.createdFiles(layer, spec, vars["HOME"])
	err = w.bindCaches(&spec)
	return spec, env, err
}

// programs finds those that the pattern names, and the node's Fossil for a run with a clone.
func (w *Workspace) programs(layer *protocol.Sandbox) (binds []sandbox.Bind, path []string, err error) {
	var names []string
	for _, name := range layer.Programs {
		name = w.onHost.Fill(name)
		if clean := filepath.Clean(name); within(w.record.Path, clean) || within(w.Root.Workspaces(), clean) {
			return nil, nil, fmt.Errorf("sandbox.programs: %s lies in a workspace; name it in the command instead", name)
		}
		names = append(names, name)
	}
	if w.grant.Run.Has(protocol.StepClone) {
		names = append(names, "fossil")
	}
	if len(names) == 0 {
		return nil, nil, nil
	}
	// A program named in full may need an interpreter that lies beside it, as npm needs node.
	search := os.Getenv("PATH")
	for _, name := range names {
		if filepath.IsAbs(name) {
			search += ":" + filepath.Dir(name)
		}
	}
	return sandbox.Programs(names, search)
}

// system returns the default read-only binds.
func system(network bool) []sandbox.Bind {
	return slices.DeleteFunc(sandbox.System(), func(b sandbox.Bind) bool { return !network && b.Source == "/etc/resolv.conf" })
}

// CheckRoot fails if every sandbox would be shown the root, or the node's credentials file.
func CheckRoot(dir root.Dir, credentials string) error {
	return checkHidden(system(true), dir, credentials)
}

func checkHidden(binds []sandbox.Bind, dir root.Dir, credentials string) error {
	private := []string{resolved(string(dir))}
	if credentials != "" {
		private = append(private, resolved(credentials))
	}
	for _, bind := range binds {
		source := resolved(bind.Source)
		for _, path := range private {
			if !bind.Link && within(source, path) {
				return tool.Errorf(tool.Setup, "%s lies in %s, which sandboxes are shown, and it holds the node's credentials", path, bind.Source).
					WithFix("move it out of %s, for example to /var/lib/ocx", bind.Source)
			}
		}
	}
	return nil
}

func (w *Workspace) binds(layer *protocol.Sandbox, programs []sandbox.Bind, home string) ([]sandbox.Bind, error) {
	defaults := system(layer.Network.Host)
	if err := checkHidden(slices.Concat(defaults, programs), w.Root, w.Credentials); err != nil {
		return nil, err
	}
	binds, readOnly, readWrite := programs, layer.ReadOnly, layer.ReadWrite
	if readOnly == nil {
		binds, readOnly = slices.Concat(defaults, programs), []string{"$$release$$"}
	}
	if readWrite == nil {
		readWrite = []string{"$$workspace$$"}
	}
	for i, written := range slices.Concat(readOnly, readWrite) {
		bind := sandbox.Bind{Source: filepath.Clean(w.onHost.Fill(written)), ReadOnly: i < len(readOnly)}
		if within(w.record.Path, bind.Source) {
			bind.Target = filepath.Join(w.record.SeenAt, bind.Source[len(w.record.Path):])
		}
		bind.Optional = within("/etc", bind.Source) || slices.ContainsFunc(defaults, func(b sandbox.Bind) bool { return b.Source == bind.Source })
		binds = append(binds, bind)
	}
	for _, written := range layer.Homes {
		source := filepath.Clean(w.onHost.Fill(written))
		binds = append(binds, sandbox.Bind{Source: source, Target: filepath.Join(home, filepath.Base(source)), Own: true})
	}
	for _, bind := range binds {
		for _, writable := range []string{w.Root.Workspaces(), w.record.Path} {
			if within(writable, bind.Source) && !linkFree(writable, bind.Source) {
				return nil, fmt.Errorf("cannot put %s in the sandbox: it is, or lies behind, a link that a run could have made", bind.Source)
			}
		}
	}
	// A folder must be mounted before what lies in it.
	depth := func(b sandbox.Bind) int {
		return strings.Count(strings.TrimSuffix(cmp.Or(b.Target, b.Source), "/"), "/")
	}
	slices.SortStableFunc(binds, func(a, b sandbox.Bind) int { return depth(a) - depth(b) })
	return binds, nil
}

// createdFiles returns the pattern's, and a user and a group for the run unless the pattern gives its own.
func (w *Workspace) createdFiles(layer *protocol.Sandbox, spec sandbox.Spec, home string) []sandbox.File {
	var files []sandbox.File
	for _, file := range layer.CreatedFiles {
		files = append(files, sandbox.File{At: filepath.Clean(w.Values.Fill(file.At)), Text: w.Values.Fill(file.Text)})
	}
	user := w.grant.ProcessUser
	for _, file := range []sandbox.File{
		{At: "/etc/passwd", Text: fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", user, spec.UID, spec.GID, home)},
		{At: "/etc/group", Text: fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", user, spec.GID)},
	} {
		if !slices.ContainsFunc(files, func(f sandbox.File) bool { return f.At == file.At }) &&
			!slices.ContainsFunc(spec.Binds, func(b sandbox.Bind) bool { return within(cmp.Or(b.Target, b.Source), file.At) }) {
			files = append(files, file)
		}
	}
	return files
}

// hasGPUs reports whether a scheduler has set GPUs aside for the run.
func (w *Workspace) hasGPUs() bool { return w.InJob && w.grant.Run.Limits.GPUs > 0 }

// addGPUVariables passes on those by which the scheduler says which GPUs are the job's.
func (w *Workspace) addGPUVariables(vars map[string]string) {
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"} {
		if value, set := os.LookupEnv(name); set && w.hasGPUs() {
			vars[name] = value
		}
	}
}
