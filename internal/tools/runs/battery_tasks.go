package runs

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/battery"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// Prepare reads the pattern, and puts the name and text of each task's file in place of its path.
func (in *batteryInput) Prepare(ctx context.Context, dir string) (err error) {
	if in.Pattern, in.PatternText, err = readPattern(ctx, dir, in.Pattern); err != nil {
		return err
	}
	given := in.Task
	in.Task, in.TaskText = nil, nil
	for _, path := range given {
		if !strings.ContainsAny(path, "./") { // It is shipped, whatever happens to lie in this folder.
			in.Task, in.TaskText = append(in.Task, path), append(in.TaskText, "")
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		files, err := taskFiles(path)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := in.readTask(file); err != nil {
				return err
			}
		}
	}
	return nil
}

// taskFiles returns the Markdown files of a folder but for its README, or else path itself.
func taskFiles(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "cannot read the tasks: %w", err)
	}
	for _, entry := range entries {
		if name := strings.ToLower(entry.Name()); filepath.Ext(name) == ".md" && name != "readme.md" && name[0] != '.' {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, tool.Errorf(tool.NotFound, "%s holds no task: each is a file NAME.md", path)
	}
	return files, nil
}

func (in *batteryInput) readTask(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return tool.Errorf(tool.NotFound, "cannot read the task: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, battery.MaxTask+1))
	if err != nil {
		return tool.Errorf(tool.Invalid, "cannot read the task: %w", err)
	}
	// Bytes that are not text would not reach the server as they are.
	task, err := battery.ParseTask(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), string(text))
	in.Task, in.TaskText = append(in.Task, task.Name), append(in.TaskText, string(text))
	return err
}

func (in batteryInput) tasks() (tasks []battery.Task, err error) {
	shipped, err := battery.Shipped()
	if len(in.Task) == 0 || err != nil {
		return shipped, err
	}
	var names []string
	for _, t := range shipped {
		names = append(names, t.Name)
	}
	for i, name := range in.Task {
		var task battery.Task
		if i < len(in.TaskText) && in.TaskText[i] != "" {
			task, err = battery.ParseTask(name, in.TaskText[i])
		} else if at := slices.Index(names, name); at >= 0 {
			task = shipped[at]
		} else {
			err = tool.Errorf(tool.NotFound, "no task %.80q is shipped (for a folder, write ./NAME); %s", name, suggest.Hint(name, names)).WithFix("ocx battery --list")
		}
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

type listedTask struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind,omitempty"`
	Needs     []string `json:"needs,omitempty" doc:"programs that the node must have"`
	Objective string   `json:"objective" doc:"the start of it"`
}

func (in batteryInput) list() (result batteryResult, err error) {
	tasks, err := in.tasks()
	for _, t := range tasks {
		result.Tasks = append(result.Tasks, listedTask{t.Name, t.Kind, t.Needs, record.Title(t.Objective)})
	}
	return result, err
}
