package web

import (
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"ocx/internal/protocol"
)

// maxMarkdown is the most of a post that a page shows.
const maxMarkdown = 32 << 10

// markdown has no parser for HTML, so a tag is text like any other.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	p := util.Prioritized
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				p(parser.NewSetextHeadingParser(), 1), p(parser.NewThematicBreakParser(), 2), p(parser.NewListParser(), 3),
				p(parser.NewListItemParser(), 4), p(parser.NewCodeBlockParser(), 5), p(parser.NewATXHeadingParser(), 6),
				p(parser.NewFencedCodeBlockParser(), 7), p(parser.NewBlockquoteParser(), 8), p(parser.NewParagraphParser(), 1000)),
			parser.WithInlineParsers(
				p(parser.NewCodeSpanParser(), 100), p(parser.NewLinkParser(), 200), p(parser.NewAutoLinkParser(), 300), p(parser.NewEmphasisParser(), 400)),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(html.WithHardWraps()),
	)
})

// Markdown renders what a user wrote. Nothing in the result runs, or loads by itself.
func (p *page) Markdown(written string) (template.HTML, error) {
	var out strings.Builder
	source := []byte(protocol.Printable(written[:min(len(written), maxMarkdown)]))
	document := markdown().Parser().Parse(text.NewReader(source))
	disarm(document, source, p.Call.URL)
	err := markdown().Renderer().Render(&out, source, document)
	if len(written) > maxMarkdown {
		out.WriteString(`<p class="muted">The rest is too long to show here. It is in the thread.</p>`)
	}
	return template.HTML(out.String()), err
}

// disarm makes each image a link, and each link that does not lead to the web or to mail plain text.
func disarm(parent ast.Node, source []byte, base string) {
	for n, next := parent.FirstChild(), ast.Node(nil); n != nil; n = next {
		next = n.NextSibling()
		disarm(n, source, base)
		switch n := n.(type) {
		case *ast.Link:
			relink(n, address(n.Destination, base))
		case *ast.Image:
			if !n.HasChildren() {
				n.AppendChild(n, ast.NewString([]byte("image")))
			}
			relink(n, address(n.Destination, base))
		case *ast.AutoLink:
			if n.AutoLinkType == ast.AutoLinkURL && address(n.URL(source), base) == "" {
				parent.ReplaceChild(parent, n, ast.NewString(n.Label(source)))
			}
		}
	}
}

// relink puts in n's place a link around its children or, with nowhere to go, the children alone.
func relink(n ast.Node, to string) {
	var around ast.Node = ast.NewTextBlock()
	if to != "" {
		link := ast.NewLink()
		link.Destination, around = []byte(to), link
	}
	for n.HasChildren() {
		around.AppendChild(around, n.FirstChild())
	}
	n.Parent().ReplaceChild(n.Parent(), n, around)
}

// address returns where a link leads, or "" if it may not. As in Fossil, a path starts at the project.
func address(written []byte, base string) string {
	u, err := url.Parse(string(written))
	switch {
	case err != nil:
		return ""
	case u.Scheme == "http", u.Scheme == "https", u.Scheme == "mailto":
		return u.String()
	case u.Scheme == "" && u.Host == "" && strings.HasPrefix(u.Path, "/"):
		return base + u.String()
	}
	return ""
}
