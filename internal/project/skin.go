package project

import (
	"cmp"
	"context"
	"embed"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
)

//go:embed skin
var skin embed.FS

const (
	consolePage = protocol.ToolPath + "/console"
	consoleItem = "Console " + consolePage + " * {}\n"

	// usualMenu stands in for Fossil's own, which is in no setting until someone edits it.
	usualMenu = `Timeline /timeline {o r j} {}
Files /dir?ci=tip oh desktoponly
Branches /brlist o wideonly
Forum /forum {@2 3 4 5 6} wideonly
Tickets /ticket r wideonly
Wiki /wiki j wideonly
Chat /chat C wideonly
Admin /setup {a s} desktoponly
Logout /logout L wideonly
Login /login !L wideonly
`

	// menuLinked is the setting which notes that the menu was given its item, so that an admin can take it out.
	menuLinked = "ocx-menu-linked"
)

// dress gives a new project OCX's skin, and the console for its home page.
func dress(ctx context.Context, repo *fossil.Repo) error {
	settings := map[string]string{"index-page": consolePage, "mainmenu": consoleItem + usualMenu}
	for _, part := range []string{"css", "header", "footer", "details"} {
		text, err := skin.ReadFile("skin/" + part + ".txt")
		if err != nil {
			return err
		}
		settings[part] = string(text)
	}
	return repo.SetConfig(ctx, settings)
}

// linkConsole puts the console into a project's menu, once.
func linkConsole(ctx context.Context, repo *fossil.Repo) error {
	if linked, err := repo.Config(ctx, menuLinked); linked != "" || err != nil {
		return err
	}
	menu, err := repo.Config(ctx, "mainmenu")
	if err != nil {
		return err
	}
	if !strings.Contains(menu, consolePage) {
		menu = cmp.Or(menu, "Home /home * {}\n"+usualMenu)
		menu = consoleItem + menu
	}
	return repo.SetConfig(ctx, map[string]string{"mainmenu": menu, menuLinked: "1"})
}
