// Package card answers cards: small saved questions about one or more repositories, such as "which
// threads wait for me", whose answer is a count, a sentence and a few items.
//
// A card is the JSON on a wiki page card/NAME. Clients work out the same cards in their own clones,
// so an answer rests only on what every clone holds: the authors and dates that artifacts state,
// without receipts, and without what is private or held for a moderator. It is no evidence of who
// did what, and nothing in OCX acts on it.
//
// The package only reads, and keeps nothing. A card's text reaches SQL only as bound values; its
// field names are looked up in Go.
package card

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
)

// Prefix begins the name of every wiki page that holds a card.
const Prefix = "card/"

// Card is what a page defines.
type Card struct {
	Title   string   `json:"title"`
	Find    Find     `json:"find"`
	Fields  []string `json:"fields"`
	Order   string   `json:"order"`
	Limit   *int     `json:"limit"`
	Say     string   `json:"say"`
	SayNone *string  `json:"say_none"`
}

// Find says which items a card has. Exactly one of its first four fields is set.
type Find struct {
	PostsTagged         *string  `json:"posts_tagged"`
	ThreadsActiveWithin *int64   `json:"threads_active_within"`
	CheckinsTagged      *string  `json:"checkins_tagged"`
	Tickets             *Tickets `json:"tickets"`

	Value        string `json:"value"`
	UnansweredBy string `json:"unanswered_by"`
}

// Tickets narrows a card's tickets. What is left out does not narrow them.
type Tickets struct {
	Type *string `json:"type"`
	Open *bool   `json:"open"`
}

// The orders.
const (
	Newest = "newest"
	Oldest = "oldest"
)

// Parse reads a card's page: bare JSON, or words and a fenced block.
func Parse(page string) (Card, error) {
	c := Card{Order: Newest, Fields: []string{"title", "user", "time", "hash"}}
	if err := protocol.DecodePage(labelFence(textfile.Clean(page)), &c); err != nil {
		return Card{}, err
	}
	if c.Order != Newest && c.Order != Oldest {
		return Card{}, fmt.Errorf("order: write %q or %q, not %.40q", Newest, Oldest, c.Order)
	}
	return c, c.Find.check()
}

// labelFence marks a page's first block as json, if no block names its language.
func labelFence(page string) string {
	lines := strings.Split(page, "\n")
	var fences []int
	for i, line := range lines {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			if strings.Trim(line, "`~") != "" {
				return page
			}
			fences = append(fences, i)
		}
	}
	if len(fences) > 0 {
		lines[fences[0]] += "json"
	}
	return strings.Join(lines, "\n")
}

func (f Find) check() error {
	given := []bool{f.PostsTagged != nil, f.ThreadsActiveWithin != nil, f.CheckinsTagged != nil, f.Tickets != nil}
	if first := slices.Index(given, true); first < 0 || slices.Contains(given[first+1:], true) {
		return errors.New("find: give exactly one of posts_tagged, threads_active_within, checkins_tagged and tickets")
	}
	if f.PostsTagged == nil && f.Value+f.UnansweredBy != "" {
		return errors.New("find: value and unanswered_by go only with posts_tagged")
	}
	return nil
}
