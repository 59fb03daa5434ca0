package app

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// nameRepositories returns the files to serve, by the name that each is served under. One alone has none.
func nameRepositories(call *tool.Call, wishes []string) (map[string]string, error) {
	if len(wishes) == 0 {
		wishes = projectsIn(root.Dir(call.Root))
	}
	if len(wishes) <= 1 {
		file, err := findRepository(call, cmp.Or(wishes...))
		return map[string]string{"": file}, err
	}
	files := map[string]string{}
	for _, wish := range wishes {
		file, err := findRepository(call, wish)
		name := strings.TrimSuffix(filepath.Base(file), ".fossil")
		switch {
		case err != nil:
			return nil, err
		case !protocol.IsName(name):
			return nil, tool.Errorf(tool.Invalid, "%s would be served under its name, which is unfit for a URL: %s", file, protocol.NameRule)
		case files[name] != "":
			return nil, tool.Errorf(tool.Conflict, "%s and %s would both be served under /%s; rename one", files[name], file, name)
		}
		files[name] = file
	}
	return files, nil
}

// findRepository returns the file of that path, or of that project in the root; with no name, the root's only one.
func findRepository(call *tool.Call, name string) (string, error) {
	dir := root.Dir(call.Root)
	if name != "" {
		for _, file := range []string{absolute(call, name), project.File(dir, name)} {
			if info, err := os.Stat(file); err == nil && !info.IsDir() {
				return file, nil
			}
		}
		return "", tool.Errorf(tool.NotFound, "%s is no file, and no project in %s", name, dir).WithFix("ocx project NAME")
	}
	files := projectsIn(dir)
	switch len(files) {
	case 0:
		return "", tool.Errorf(tool.NotFound, "%s holds no project", dir).WithFix("ocx project NAME")
	case 1:
		return files[0], nil
	}
	return "", tool.Errorf(tool.Invalid, "name one of %s", strings.Join(files, ", "))
}

func projectsIn(dir root.Dir) (files []string) {
	entries, _ := os.ReadDir(dir.Repos()) // No folder, no projects.
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".fossil" {
			files = append(files, filepath.Join(dir.Repos(), e.Name()))
		}
	}
	return files
}
