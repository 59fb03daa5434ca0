package fleet

import (
	"context"
	"encoding/json"
	"strings"

	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// PagePrefix begins the name of each bot's page.
const PagePrefix = "bot/"

// Defaults names the page, among the bots', of what they all share. It is no bot.
const Defaults = "defaults"

// namesBot reports whether a page with that name, after the prefix, could be a bot's.
func namesBot(name string) bool { return name != Defaults && !strings.Contains(name, "/") }

// Names returns the name of every bot, sorted, also of those that are retired or whose page is broken.
func Names(ctx context.Context, r *record.Record) (names []string, err error) {
	pages, err := r.PageNames(ctx, PagePrefix)
	for _, name := range pages {
		page, err := r.TrustedPage(ctx, name)
		if err != nil {
			return nil, err
		}
		if name = strings.TrimPrefix(name, PagePrefix); page.Text != "" && namesBot(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// Read returns a bot. The error is of kind NotFound if there is none, and Invalid if its page is broken.
func Read(ctx context.Context, r *record.Record, name string) (Bot, error) {
	page, err := r.TrustedPage(ctx, PagePrefix+name)
	if err != nil {
		return Bot{}, err
	}
	if page.Text == "" || !namesBot(name) {
		names, _ := Names(ctx, r) // A hint can do without them.
		return Bot{}, tool.Errorf(tool.NotFound, "there is no bot %.64q; %s", name, suggest.Hint(name, names)).WithFix("ocx roster")
	}
	return parsePage(name, page.Text)
}

// parsePage takes an empty page for a bot that is yet to be made, whose Version is 0.
func parsePage(name, page string) (Bot, error) {
	if page == "" || !namesBot(name) {
		return Bot{Name: name}, nil
	}
	b, err := Parse(name, page)
	if err != nil {
		return b, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s%s: %w", PagePrefix, name, err)
	}
	return b, nil
}

// asJSON writes a value that JSON can hold on one line.
func asJSON(v any) string {
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(v)
	return strings.TrimSpace(text.String())
}

func jsonPage(v any) string {
	data, _ := json.MarshalIndent(v, "", "  ") // The fleet's pages hold nothing that JSON cannot.
	return "```json\n" + strings.ReplaceAll(string(data), "`", `\u0060`) + "\n```\n"
}

func (b Bot) page() string { return jsonPage(b) }

func editAsServer(ctx context.Context, call *tool.Call, name string, edit func(page string) (string, error)) error {
	r := record.Of(call)
	server, err := r.Server(ctx, call.DryRun)
	if err == nil {
		_, err = r.EditTrustedPage(ctx, call, server, name, edit)
	}
	return err
}

// Change edits a bot's page as the server, and returns the bot as it then is. It asks for no yes, and
// starts nothing. Edit is called again if another change comes first. For a bot that does not exist
// it is given one whose Version is 0, and makes the bot by setting that.
func Change(ctx context.Context, call *tool.Call, name string, edit func(*Bot) error) (b Bot, err error) {
	err = editAsServer(ctx, call, PagePrefix+name, func(page string) (_ string, err error) {
		b, err = edited(ctx, record.Of(call), name, page, edit)
		return b.page(), err
	})
	return b, err
}

// edited returns what edit makes of a page, if that is a sound bot.
func edited(ctx context.Context, r *record.Record, name, page string, edit func(*Bot) error) (Bot, error) {
	b, err := parsePage(name, page)
	if err != nil {
		return b, err
	}
	if b.Sessions == nil {
		b.Sessions = map[string]Session{}
	}
	if err = edit(&b); b.Version == 0 {
		if _, missing := Read(ctx, r, name); missing != nil {
			return b, missing
		}
	}
	if err != nil {
		return b, err
	}
	if _, err := Parse(name, b.page()); err != nil {
		return b, tool.Errorf(tool.Invalid, "%w", err)
	}
	return b, nil
}
