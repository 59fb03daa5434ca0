package meaning

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/search"
	"ocx/internal/textfile"
)

// maxFile keeps out files that are data or were generated.
const maxFile = 1 << 20

// An item is a post, ticket, page or file.
type item struct {
	kind string // as package search names it
	name string // as a [fossil.Edition] has it
}

// A corpus reads items as the public sees them. It keeps to the tip of trunk that it first sees.
type corpus struct {
	repo  *fossil.Repo
	tip   fossil.Stated
	files map[string]string // the hash of each, by path; nil until one is needed
}

// Covers reports whether things of a kind are indexed.
func Covers(k search.Kind) bool { return k.Type != fossil.DocCheckin }

func kindNamed(name string) search.Kind {
	kinds := search.Kinds()
	return kinds[slices.IndexFunc(kinds, func(k search.Kind) bool { return k.Name == name })]
}

func kindOfFile(name string) string {
	name = strings.ToLower(path.Base(name))
	if name == "readme" || slices.Contains([]string{".md", ".markdown", ".mdx", ".wiki", ".rst", ".adoc", ".org", ".txt"}, path.Ext(name)) {
		return search.Docs
	}
	return search.Code
}

// versions returns the version of every item.
func (c *corpus) versions(ctx context.Context) (map[item]string, error) {
	if err := c.readTrunk(ctx); err != nil {
		return nil, err
	}
	versions := map[item]string{}
	for name, hash := range c.files {
		versions[item{kindOfFile(name), name}] = hash
	}
	for _, k := range search.Kinds() {
		if k.IsFiles() || !Covers(k) {
			continue
		}
		editions, err := c.repo.Editions(ctx, k.Type)
		if err != nil {
			return nil, err
		}
		for _, e := range editions {
			versions[item{k.Name, e.Name}] = e.Version
		}
	}
	return versions, nil
}

func (c *corpus) readTrunk(ctx context.Context) error {
	if c.files != nil {
		return nil
	}
	tip, editions, err := c.repo.TrunkEditions(ctx, maxFile)
	c.tip, c.files = tip, map[string]string{}
	for _, e := range editions {
		c.files[e.Name] = e.Version
	}
	return err
}

// read returns an item's pieces, of which one that has gone has none, and its document unless it is a file.
func (c *corpus) read(ctx context.Context, it item) (pieces []piece, d fossil.Document, err error) {
	if kind := kindNamed(it.kind); kind.IsFiles() {
		pieces, err = c.readFile(ctx, it.name)
	} else if d, err = c.repo.DocumentNamed(ctx, kind.Type, it.name); err == nil {
		pieces = piecesOf(kind.Type, d)
	}
	if errors.Is(err, fossil.ErrNotFound) {
		err = nil
	}
	return pieces, d, err
}

func (c *corpus) readFile(ctx context.Context, name string) ([]piece, error) {
	if err := c.readTrunk(ctx); err != nil || c.files[name] == "" {
		return nil, err
	}
	content, err := c.repo.Content(ctx, c.files[name])
	if textfile.Check(string(content)) != nil {
		return nil, err
	}
	return cut(name, string(content)), err
}

func piecesOf(of fossil.DocType, d fossil.Document) []piece {
	// Every run has its started and ended, in much the same words. They would crowd out all else.
	d.Passages = slices.DeleteFunc(slices.Clone(d.Passages), func(p fossil.Passage) bool {
		_, m, _ := protocol.Read(p.Text)
		return m.Started != nil || m.Ended != nil
	})
	if of == fossil.DocPage && strings.HasPrefix(d.Heading, protocol.PatternPrefix) && len(d.Passages) > 0 { // So would patterns' JSON.
		d.Passages[0].Text, _, _ = strings.Cut(d.Passages[0].Text, "```json")
	}
	text := strings.Join(search.Words(d), "\n\n")
	if text == "" && of == fossil.DocTicket { // A post or a page with no text has been deleted.
		return cut("", d.Heading)
	}
	return cut(d.Heading, text)
}

// hit shows the piece of an item that has that sum. It fails with [fossil.ErrNotFound] if there is none now.
func (c *corpus) hit(ctx context.Context, it item, sum, base string) (search.Hit, error) {
	pieces, d, err := c.read(ctx, it)
	if err != nil {
		return search.Hit{}, err
	}
	i := slices.IndexFunc(pieces, func(p piece) bool { return p.sum() == sum })
	if i < 0 {
		return search.Hit{}, fossil.ErrNotFound
	}
	kind, p := kindNamed(it.kind), pieces[i]
	if !kind.IsFiles() {
		stated, err := c.repo.Describe(ctx, d)
		return kind.Hit(stated, p.text, base), err
	}
	hit := kind.Hit(fossil.Stated{Title: it.name, Time: c.tip.Time}, p.text, base)
	hit.Line, hit.URL = p.line, fmt.Sprintf("%s&ci=%s&ln=%d", hit.URL, c.tip.Hash, p.line)
	return hit, nil
}
