// Package apps smokes and serves what a project has released.
//
// An app is a release's one file: a program, which answers each request as a CGI, or a ZIP archive of
// docs, whose files are served as they are. All of it lies beside the repository, where a CGI finds it:
//
//	apps/NAME/               its [release.Store]
//	apps/NAME/settings.json  its [Settings]
//	apps/.serving/           the lock of each slot, and the public copy of the repository
//
// An agent may have written the program, so it is trusted with nothing:
//   - It runs in a sandbox that holds the system's programs and its own release, and has no network.
//     Its time, memory, processes and output are bounded, and so is how many run at once.
//   - It never sees the repository's file, which holds what it takes to sign in as anyone. For a
//     visitor who could clone the project, it gets a public copy.
//   - Only some of its headers pass, so it can neither set a cookie nor loosen a security policy.
package apps

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// SettingsGlob matches the settings of every app, in a repository's own folder.
const SettingsGlob = "apps/*/settings.json"

// settingsVersion is that of the file settings.json.
const settingsVersion = 1

// An App is one name that a repository releases under. It need not have a release, or settings.
type App struct {
	Name  string
	Store release.Store

	repo *fossil.Repo
}

// Of returns a repository's app of that name. For [release.OCX], the store is that of the root which
// serves the repository.
func Of(repo *fossil.Repo, name string) (App, error) {
	if err := release.CheckFileName(name); err != nil {
		return App{}, err
	}
	a := App{Name: name, repo: repo}
	if name != release.OCX {
		a.Store = release.Store(a.path(name))
		return a, nil
	}
	store, known := release.Serving(record.Folder(repo.Path))
	if !known {
		return a, tool.Errorf(tool.Setup, "no root is known to hold this server's releases of OCX").
			WithFix("on the server: ocx app ocx -R %s", tool.Quote(repo.Path))
	}
	a.Store = store
	return a, nil
}

// path returns a path in the folder of all the repository's apps.
func (a App) path(names ...string) string {
	return filepath.Join(record.Folder(a.repo.Path), "apps", filepath.Join(names...))
}

// Settings say whose builds an app may have, and how far its pages are trusted.
type Settings struct {
	Pattern string `json:"pattern" doc:"the page whose runs may be imported"`
	Builder string `json:"builder" doc:"the node whose runs may be imported"`
	Scripts bool   `json:"scripts" doc:"whether its pages may run scripts"`
}

type settingsFile struct {
	Version int `json:"version"`
	Settings
}

// Settings returns the app's settings, which are empty if none were saved.
func (a App) Settings() (Settings, error) {
	path := a.path(a.Name, "settings.json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Settings{}, nil
	} else if err != nil {
		return Settings{}, err
	}
	var file settingsFile
	if json.Unmarshal(text, &file) != nil || file.Version != settingsVersion {
		return Settings{}, tool.Errorf(tool.Setup, "%s is damaged, or a newer OCX wrote it", path).WithFix("ocx app %s", a.Name)
	}
	return file.Settings, nil
}

// Save replaces the app's settings.
func (a App) Save(s Settings) error {
	text, err := json.Marshal(settingsFile{settingsVersion, s})
	if err != nil {
		return err
	}
	return root.WriteFile(a.path(a.Name, "settings.json"), append(text, '\n'))
}
