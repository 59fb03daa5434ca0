package card

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil"
)

// Everything is the letters of someone who holds a repository's file.
const Everything fossil.Letters = "o2re"

// viewer stands for the login of whoever looks at a card.
const viewer = "$viewer"

// A Source is one repository, as far as one reader may see it.
type Source struct {
	repo    *fossil.Repo
	letters fossil.Letters
	project string
}

// NewSource returns a repository as a reader with those letters sees it.
func NewSource(ctx context.Context, repo *fossil.Repo, letters fossil.Letters) (Source, error) {
	project, err := repo.Config(ctx, "project-name")
	return Source{repo, letters, project}, err
}

// An item is one thing that a card found.
type item struct {
	fossil.Stated
	source Source
}

// fields returns all that can be asked of an item. A post's title is read only for those shown.
func (it item) fields() map[string]string {
	fields := map[string]string{"title": it.Title, "user": it.User}
	maps.Copy(fields, it.Columns)
	fields["time"], fields["hash"], fields["project"] = stamp(it.Time), it.Hash, it.source.project
	return fields
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// items returns what a card finds here: nothing, if a field that it asks for is lacking.
func (s Source) items(ctx context.Context, c Card, login string, now time.Time) ([]item, error) {
	found, err := s.find(ctx, c.Find, login, now)
	if len(found) == 0 {
		return nil, err
	}
	items := make([]item, len(found))
	for i, stated := range found {
		items[i] = item{stated, s}
	}
	fields := items[0].fields()
	for _, name := range c.Fields {
		if _, has := fields[name]; !has {
			return nil, err
		}
	}
	return items, err
}

func (s Source) find(ctx context.Context, f Find, login string, now time.Time) ([]fossil.Stated, error) {
	switch {
	case f.PostsTagged != nil && s.letters.Any("2"):
		if login == "" && f.Value == viewer {
			return nil, nil // A tag with no value is not for a visitor.
		}
		return s.repo.PostsTagged(ctx, *f.PostsTagged, strings.ReplaceAll(f.Value, viewer, login), strings.ReplaceAll(f.UnansweredBy, viewer, login))
	case f.ThreadsActiveWithin != nil && s.letters.Any("2"):
		const ages = 1 << 37 // seconds; longer than any repository's history, and safe to subtract
		return s.repo.NewestPosts(ctx, now.Unix()-min(*f.ThreadsActiveWithin, ages), now.Unix())
	case f.CheckinsTagged != nil && s.letters.Any("o"):
		return s.repo.CheckinsTagged(ctx, *f.CheckinsTagged)
	case f.Tickets != nil && s.letters.Any("r"):
		tickets, err := s.repo.StatedTickets(ctx)
		for _, t := range tickets {
			maps.DeleteFunc(t.Columns, func(name, _ string) bool { return fossil.IsPrivateColumn(name) && !s.letters.Any("e") })
		}
		return slices.DeleteFunc(tickets, func(t fossil.Stated) bool { return !f.Tickets.match(t.Columns) }), err
	}
	return nil, nil
}

func (t Tickets) match(columns map[string]string) bool {
	if kind, has := columns["type"]; t.Type != nil && (!has || kind != *t.Type) {
		return false
	}
	status, has := columns["status"]
	open := !slices.Contains([]string{"closed", "fixed", "resolved"}, strings.ToLower(status))
	return t.Open == nil || has && open == *t.Open
}

// lastEvent returns the date of the newest check-in, forum or ticket event that the reader may see.
func (s Source) lastEvent(ctx context.Context) (last time.Time, err error) {
	for event, letter := range map[string]string{"ci": "o", "f": "2", "t": "r"} {
		if !s.letters.Any(letter) {
			continue
		}
		t, err := s.repo.LastEvent(ctx, event)
		if err != nil {
			return last, err
		}
		if t.After(last) {
			last = t
		}
	}
	return last, nil
}
