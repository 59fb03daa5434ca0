package card

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Board is the repositories that cards are answered across, for one viewer at one time.
type Board struct {
	Sources []Source
	Viewer  string // empty for a visitor
	Now     time.Time
}

// A Page is where a card is defined.
type Page struct {
	Project, Name string

	source Source
	hash   string
}

// Pages returns the cards' pages, sorted by project and name. Where two repositories have the same
// project name, the first one's page counts.
func (b Board) Pages(ctx context.Context) ([]Page, error) {
	var pages []Page
	for _, s := range b.Sources {
		found, err := s.repo.StatedPages(ctx, Prefix)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			pages = append(pages, Page{s.project, strings.TrimPrefix(p.Title, Prefix), s, p.Hash})
		}
	}
	order := func(a, b Page) int { return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name)) }
	slices.SortStableFunc(pages, order)
	return slices.CompactFunc(pages, func(a, b Page) bool { return order(a, b) == 0 }), nil
}

// Read returns the card that a page defines, or says what is wrong with the page.
func (p Page) Read(ctx context.Context) (Card, error) {
	version, err := p.source.repo.Artifact(ctx, p.hash)
	if err != nil {
		return Card{}, err
	}
	c, err := Parse(version.Text)
	c.Title = cmp.Or(c.Title, p.Name)
	return c, err
}

// Projects returns the project name of each repository.
func (b Board) Projects() (names []string) {
	for _, s := range b.Sources {
		names = append(names, s.project)
	}
	return names
}

// AsOf returns the date of the newest check-in, forum or ticket event in any repository, or "" if there is none.
func (b Board) AsOf(ctx context.Context) (asOf string, err error) {
	for _, s := range b.Sources {
		last, err := s.lastEvent(ctx)
		if err != nil {
			return "", err
		}
		if !last.IsZero() {
			asOf = max(asOf, stamp(last))
		}
	}
	return asOf, nil
}

// An Answer is what a card found.
type Answer struct {
	Count int // before the cut
	Say   string
	Items []map[string]string // never nil
}

// Answer works a card out across all the repositories.
func (b Board) Answer(ctx context.Context, c Card) (Answer, error) {
	var items []item
	for _, s := range b.Sources {
		found, err := s.items(ctx, c, b.Viewer, b.Now)
		if err != nil {
			return Answer{}, err
		}
		items = append(items, found...)
	}
	// By whole seconds, as the time is shown.
	slices.SortFunc(items, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.Time.Unix(), b.Time.Unix()), cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.source.project, b.source.project))
	})
	if c.Order == Newest {
		slices.Reverse(items)
	}
	answer := Answer{Count: len(items), Items: []map[string]string{}}
	if c.Limit != nil {
		items = items[:min(len(items), *c.Limit)]
	}
	for i, it := range items {
		var err error
		if items[i].Title, err = it.source.repo.TitleOf(ctx, it.Stated); err != nil {
			return Answer{}, err
		}
		all, shown := items[i].fields(), map[string]string{"project": it.source.project}
		for _, name := range c.Fields {
			shown[name] = all[name]
		}
		answer.Items = append(answer.Items, shown)
	}
	answer.Say = c.say(answer.Count, items)
	return answer, nil
}

// say fills a card's sentence in one pass, so that braces in a title stay as they are.
func (c Card) say(count int, shown []item) string {
	sentence := c.Say
	if count == 0 && c.SayNone != nil {
		sentence = *c.SayNone
	}
	titles := make([]string, len(shown))
	for i, it := range shown {
		titles[i] = it.Title
	}
	pairs := []string{"{count}", strconv.Itoa(count), "{titles}", strings.Join(titles, "; ")}
	if len(shown) > 0 {
		for name, value := range shown[0].fields() {
			pairs = append(pairs, "{"+name+"}", value)
		}
	}
	// The earlier of two pairs wins, so these count only when there is no first item.
	for _, name := range append([]string{"title", "user", "time", "hash", "project"}, c.Fields...) {
		pairs = append(pairs, "{"+name+"}", "")
	}
	var said cutText
	if _, err := strings.NewReplacer(pairs...).WriteString(&said, sentence); err != nil {
		return strings.ToValidUTF8(string(said), "") + "…"
	}
	return string(said)
}

// maxSay bounds a sentence, since a short page can ask for every title thousands of times.
const maxSay = 64 << 10

// A cutText takes what is written to it, up to maxSay bytes.
type cutText []byte

func (t *cutText) Write(p []byte) (int, error) {
	n := min(len(p), maxSay-len(*t))
	if *t = append(*t, p[:n]...); n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}
