package web

import (
	"bytes"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"ocx/internal/protocol"
)

const (
	// maxMarkdown is the most of a post that a page shows.
	maxMarkdown = 32 << 10
	// A table's short rows are filled up, and one address can be referred to many times, so a short
	// post could swell to gigabytes. One that might pass these bounds is shown as it was written.
	maxCells     = 20_000
	maxAddresses = 4 * maxMarkdown // bytes in all
	// The parser reads on to the end for each list that a line opens, and for each unfinished link.
	maxLists = 64
	maxLinks = 500
)

// markdownParser knows no HTML, so a tag is text like any other.
var markdownParser = sync.OnceValue(func() parser.Parser {
	block, inline := util.Prioritized[parser.BlockParser], util.Prioritized[parser.InlineParser]
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			block(parser.NewSetextHeadingParser(), 1), block(parser.NewThematicBreakParser(), 2), block(parser.NewListParser(), 3),
			block(parser.NewListItemParser(), 4), block(parser.NewCodeBlockParser(), 5), block(parser.NewATXHeadingParser(), 6),
			block(parser.NewFencedCodeBlockParser(), 7), block(parser.NewBlockquoteParser(), 8), block(parser.NewParagraphParser(), 1000)),
		parser.WithInlineParsers(
			inline(parser.NewCodeSpanParser(), 100), inline(parser.NewLinkParser(), 200),
			inline(parser.NewAutoLinkParser(), 300), inline(parser.NewEmphasisParser(), 400)),
		parser.WithParagraphTransformers(util.Prioritized(parser.LinkReferenceParagraphTransformer, 100)),
		parser.WithExtensions(extension.NewGFMParser()),
	)
})

var markdownRenderer = sync.OnceValue(func() html.Renderer {
	return html.New(html.WithHardWraps(), html.WithExtensions(extension.NewGFMHTMLRenderer()))
})

// Markdown renders what a user wrote. Nothing in the result runs, or loads by itself.
func (p *page) Markdown(written string) (template.HTML, error) {
	var out strings.Builder
	source := []byte(protocol.Printable(written[:min(len(written), maxMarkdown)]))
	var err error
	if document := parse(source); document == nil {
		out.WriteString("<pre>" + template.HTMLEscapeString(string(source)) + "</pre>")
	} else {
		disarm(document, source, p.Call.URL, false)
		err = markdownRenderer().Render(&out, source, document)
	}
	if len(written) > maxMarkdown {
		out.WriteString(`<p class="muted">The rest is too long to show here. It is in the thread.</p>`)
	}
	return template.HTML(out.String()), err
}

// parse returns nil for a text that would swell, or take seconds.
func parse(source []byte) ast.Node {
	if bytes.Count(source, []byte("](")) > maxLinks {
		return nil
	}
	cells, columns := 0, 0
	for line := range bytes.Lines(source) {
		if len(bytes.Trim(line, " \t\n")) == 0 { // A blank line ends a table.
			columns = 0
		}
		columns = max(columns, bytes.Count(line, []byte("|")))
		markers := line[:len(line)-len(bytes.TrimLeft(line, " \t>-+*.)0123456789"))]
		if cells += columns; cells > maxCells || len(bytes.Fields(markers)) > maxLists {
			return nil
		}
	}
	document := markdownParser().Parse(source)
	if addressBytes(document, source) > maxAddresses {
		return nil
	}
	return document
}

func addressBytes(n ast.Node, source []byte) (size int) {
	switch n := n.(type) {
	case *ast.Link:
		size = len(n.Destination.Bytes(source))
	case *ast.Image:
		size = len(n.Destination.Bytes(source))
	}
	for child := range n.Children() {
		size += addressBytes(child, source)
	}
	return size
}

// disarm makes each image a link, and each link that does not lead to the web or to mail plain text.
// So is one inside another, such as a badge's image: a browser would end the outer one there.
func disarm(parent ast.Node, source []byte, base string, inLink bool) {
	to := func(written string) string {
		if inLink {
			return ""
		}
		return address(written, base)
	}
	for _, n := range slices.Collect(parent.Children()) {
		disarm(n, source, base, inLink || n.Kind() == ast.KindLink || n.Kind() == ast.KindImage)
		switch n := n.(type) {
		case *ast.Link:
			relink(n, to(n.Destination.Value(source)))
		case *ast.Image:
			if label, plain := n.FirstChild().(*ast.Text); !n.HasChildren() || plain && n.ChildCount() == 1 && label.Value.IsEmpty() {
				n.AppendChild(ast.NewText(literal("image")))
			}
			relink(n, to(n.Destination.Value(source)))
		case *ast.AutoLink:
			if to(n.Destination.Value(source)) == "" {
				parent.ReplaceChild(n, ast.NewText(n.Label))
			}
		}
	}
}

// relink puts in n's place a link around its children or, with nowhere to go, the children alone.
func relink(n ast.Node, to string) {
	parent, children := n.Parent(), slices.Collect(n.Children())
	if to != "" {
		link := ast.NewLink(literal(to))
		for _, child := range children {
			link.AppendChild(child)
		}
		children = []ast.Node{link}
	}
	for _, child := range children {
		parent.InsertBefore(n, child)
	}
	parent.RemoveChild(n)
}

func literal(s string) text.SingleLineValue { return text.NewSingleLineValue(s, text.IdentityDecoder) }

// address returns where a link leads, or "" if it may not. As in Fossil, a path starts at the project.
func address(written, base string) string {
	u, err := url.Parse(written)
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
