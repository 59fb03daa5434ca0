package fleet

import (
	"maps"
	"slices"

	"ocx/internal/protocol"
)

// Repository is a further one that a bot works in. The gate forwards to it and adds the headers, so the
// bot can fetch, and push if the key may, without holding that key.
type Repository struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Fossil  bool              `json:"fossil,omitempty" doc:"it is Fossil's, and not git's"`
}

// The scripts that clone the address $1 into the folder $0, unless an earlier start has. The folder
// gets its name last, so a clone that is cut short is made again.
const (
	cloneGit    = `test -e "$0" || { rm -rf "$0.part" && git clone -q "$1" "$0.part" && mv "$0.part" "$0"; }`
	cloneFossil = `test -e "$0" || { rm -rf "$0.part" "$0.fossil" && fossil clone "$1" "$0.fossil" && fossil open "$0.fossil" --workdir "$0.part" && mv "$0.part" "$0"; }`
)

// addRepositories has a run clone each repository into its home.
func addRepositories(run *protocol.Run, repositories map[string]Repository) {
	for _, name := range slices.Sorted(maps.Keys(repositories)) {
		repo, service, script := repositories[name], "repository-"+name, cloneFossil
		if !repo.Fossil {
			script, run.Layers = cloneGit, run.Merge(protocol.Environment{Programs: []string{"git"}})
		}
		addService(run, service, protocol.Service{URL: repo.URL, Headers: repo.Headers})
		run.Workspace = append(run.Steps(), protocol.Step{Step: protocol.StepCommand, Command: []string{
			"/bin/sh", "-c", `mkdir -p "${0%/*}"; ` + script, homeAt + "/" + name, "$$" + protocol.VarService + service + "$$",
		}})
	}
}

// repositoryNote tells a session where its bot's repositories are.
func (b Bot) repositoryNote() (note string) {
	for _, name := range slices.Sorted(maps.Keys(b.Repositories)) {
		note += "~/home/" + name + " is your clone of " + b.Repositories[name].URL + ". Pull before you work in it.\n\n"
	}
	return note
}
