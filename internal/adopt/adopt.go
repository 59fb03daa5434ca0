// Package adopt takes over a site that the original OCX has served.
//
// What a repository held before OCX first served it is history, and has no authority. [Survey] reads
// that history by its receipts, changes nothing, and returns the [Plan] of what to carry over.
// [Plan.Apply] makes those changes and no others. It leaves out what is done already, so after a
// failure both can be repeated.
//
// Only what an admin sent gives a login a role, and a login that may be a person's is left alone.
// No old run is ever started: opening the record makes them all history.
package adopt

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// A Plan is what there is to carry over.
type Plan struct {
	Nodes    []Node   `json:"nodes" doc:"the logins that admins' runs were addressed to, and that answered"`
	Patterns []Item   `json:"patterns" doc:"the pages under run/"`
	RunUsers []Item   `json:"run_users" doc:"the logins that admins' runs and patterns act as"`
	Secrets  []string `json:"secrets" doc:"the names of those that have to be entered again"`
	OpenRuns []string `json:"open_runs" doc:"old runs that never ended; none is started"`
}

// An Item is a page or a login that is adopted, unless it is left.
type Item struct {
	Name string `json:"name"`
	Left string `json:"left,omitempty" doc:"why it is not adopted"`
	Done bool   `json:"done,omitempty" doc:"nothing remains to do about it"`

	last page
}

func (i Item) due() bool { return i.Left == "" && !i.Done }

// A Node is a login that gets the letter N.
type Node struct {
	Item
	Clones []string `json:"clones" doc:"its old clone codes, which now lead to any daemon of that login"`
}

// Choices overrule the guess at which logins are people's.
type Choices struct{ People, RunUsers []string }

// A survey is a look at a site.
type survey struct {
	*history
	Choices
	vault *vault.Vault // nil if OCX has never served the site
	plan  Plan
}

// Survey returns the plan for a repository, whose path must hold no link.
func Survey(ctx context.Context, repo *fossil.Repo, choices Choices) (_ Plan, err error) {
	s, last := survey{Choices: choices}, int64(math.MaxInt64)
	s.plan = Plan{Nodes: []Node{}, Patterns: []Item{}, RunUsers: []Item{}, Secrets: []string{}, OpenRuns: []string{}}
	file := filepath.Join(record.Folder(repo.Path), record.VaultFile)
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		if s.vault, err = vault.Open(ctx, file, repo.ProjectCode(), 0); err != nil {
			return Plan{}, err
		}
		defer s.vault.Close()
		if last, err = s.vault.History(ctx); err != nil {
			return Plan{}, err
		}
	}
	if s.history, err = readHistory(ctx, repo, last); err != nil {
		return Plan{}, err
	}
	s.findNodes()
	layers, users := s.findPatterns()
	for _, run := range s.runs {
		if s.admin(run.sender) {
			layers, users = append(layers, run.spec.Layers), append(users, run.user)
		}
		if run.until == stillOpen {
			s.plan.OpenRuns = append(s.plan.OpenRuns, run.hash)
		}
	}
	err = errors.Join(s.findRunUsers(ctx, users), s.findSecrets(ctx, layers))
	return s.plan, err
}

func (s *survey) findNodes() {
	clones, named := map[string][]string{}, map[string]bool{}
	for _, run := range s.runs {
		if run.answered && s.admin(run.sender) {
			named[run.node] = true
		}
		if run.answered && run.clone != "" && !slices.Contains(clones[run.node], run.clone) {
			clones[run.node] = append(clones[run.node], run.clone)
		}
	}
	for _, login := range slices.Sorted(maps.Keys(named)) {
		node := Node{Item{Name: login, Done: s.users[login].Letters.Any("N")}, append([]string{}, clones[login]...)}
		if s.users[login].Own == "" {
			node.Left = "it is disabled"
		}
		s.plan.Nodes = append(s.plan.Nodes, node)
	}
}

// findPatterns returns the layers of those that are adopted, and the users that they name.
func (s *survey) findPatterns() (layers []protocol.Layers, users []string) {
	for _, name := range slices.Sorted(maps.Keys(s.pages)) {
		p := s.pages[name]
		item := Item{Name: name, Done: s.changed[name], last: p}
		pattern, err := protocol.ParsePattern(p.Text)
		if name == protocol.EnvironmentPage {
			_, err = protocol.ParseEnvironment(p.Text)
		}
		switch {
		case strings.TrimSpace(p.Text) == "": // It was deleted.
			continue
		case err != nil:
			item.Left = "it does not parse: " + err.Error()
		case !s.admin(p.Sender):
			item.Left = "its last version was sent by " + cmp.Or(p.Sender, "an import") + ", who is no admin"
		case !s.admin(p.User): // A sync passes on what others wrote.
			item.Left = "its last version was written by " + p.User + ", who is no admin"
		default:
			layers, users = append(layers, pattern.Layers), append(users, pattern.Process.User)
		}
		if item.Done {
			item.Left = ""
		}
		s.plan.Patterns = append(s.plan.Patterns, item)
	}
	return layers, users
}

func (s *survey) findRunUsers(ctx context.Context, named []string) error {
	for _, login := range slices.Concat(s.People, s.RunUsers) {
		if _, found := s.users[login]; !found {
			return tool.Errorf(tool.NotFound, "this project has no user %.64q", login)
		}
	}
	for _, login := range slices.Compact(slices.Sorted(slices.Values(append(named, s.RunUsers...)))) {
		if _, found := s.users[login]; !found { // It is made when a run first needs it.
			continue
		}
		item := Item{Name: login}
		if s.vault != nil {
			made, err := s.vault.Login(ctx, login)
			if item.Done = made.Party != ""; err != nil {
				return err
			}
		}
		if !item.Done {
			item.Left = s.notRunUser(login)
		}
		s.plan.RunUsers = append(s.plan.RunUsers, item)
	}
	return nil
}

func (s *survey) notRunUser(login string) string {
	switch user, sign := s.users[login], s.personal(login); {
	case s.admin(login):
		return "it is an admin's"
	case user.Letters.Any("N") || slices.ContainsFunc(s.runs, func(run *oldRun) bool { return run.answered && run.node == login }):
		return "it is a node's"
	case user.Own == "":
		return "it is disabled"
	case slices.Contains(s.People, login):
		return "it is a person's"
	case sign != "" && !slices.Contains(s.RunUsers, login):
		return "it seems to be a person's, since it " + sign + "; if not, give --run-user " + tool.Quote(login)
	}
	return ""
}

func (s *survey) findSecrets(ctx context.Context, all []protocol.Layers) (err error) {
	var names []string
	for _, layers := range all {
		names = append(names, layers.Secrets()...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		value := ""
		if s.vault != nil {
			if value, err = s.vault.Secret(ctx, name); err != nil {
				return err
			}
		}
		if value == "" {
			s.plan.Secrets = append(s.plan.Secrets, name)
		}
	}
	return nil
}
