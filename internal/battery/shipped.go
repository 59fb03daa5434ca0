package battery

import (
	"embed"
	"strings"
)

//go:embed tasks/*.md
var shipped embed.FS

// Shipped returns the tasks that come with OCX, sorted by name.
func Shipped() (tasks []Task, err error) {
	files, err := shipped.ReadDir("tasks")
	for _, f := range files {
		page, err := shipped.ReadFile("tasks/" + f.Name())
		if err != nil {
			return nil, err
		}
		t, err := ParseTask(strings.TrimSuffix(f.Name(), ".md"), string(page))
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
	return tasks, err
}
