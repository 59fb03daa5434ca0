package web

import (
	"strings"
	"testing"

	"ocx/internal/tool"
)

func TestMarkdown(t *testing.T) {
	p := &page{Visit: Visit{Call: &tool.Call{URL: "https://h/p"}}}
	for written, want := range map[string]string{
		"**a** `<b>`":                         "<strong>a</strong> <code>&lt;b&gt;</code>",
		"<script>x</script> y":                "&lt;script&gt;x&lt;/script&gt; y",
		"![cat](https://x/c.png)":             `<a href="https://x/c.png">cat</a>`,
		"![](https://x/c.png)":                `<a href="https://x/c.png">image</a>`,
		"![a](data:image/png;base64,AA)":      "a",
		"[a](/info/12)":                       `<a href="https://h/p/info/12">a</a>`,
		"[![ci](https://x/c.png)](https://y)": `<a href="https://y">ci</a>`,
		"[*![a](https://x)*](https://y)":      `<a href="https://y"><em>a</em></a>`,
		"[<https://x>](https://y)":            `<a href="https://y">https://x</a>`,
		"![[a](https://x)](https://y)":        `<a href="https://y">a</a>`,
		"[*a* b](x:y), c":                     "<em>a</em> b, c",
		"<a@x.example>":                       `<a href="mailto:a@x.example">a@x.example</a>`,
		"[a](JavaScript:x)":                   "a",
		"[a](&#106;avascript:x)":              "a",
		"[a](<java\tscript:x>)":               "a",
		"[a][r]\n\n[r]: javascript:x":         "a",
		"<javascript:x>":                      "javascript:x",
		"[a](https://x/\"onclick=\"y)":        `<a href="https://x/%22onclick=%22y">a</a>`,
		"see https://x.example/a, and reply":  `see <a href="https://x.example/a">https://x.example/a</a>, and reply`,
	} {
		got, err := p.Markdown(written)
		if want = "<p>" + want + "</p>"; err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q gives %q, %v; want %q", written, got, err, want)
		}
	}
	if got, _ := p.Markdown(strings.Repeat("word ", maxMarkdown)); len(got) > 2*maxMarkdown || !strings.Contains(string(got), "too long") {
		t.Errorf("a long post gives %d bytes", len(got))
	}
}

func TestMarkdownDoesNotSwell(t *testing.T) {
	p := &page{Visit: Visit{Call: &tool.Call{}}}
	table := func(columns, rows int) string {
		return strings.Repeat("|a", columns) + "\n" + strings.Repeat("|-", columns) + "\n" + strings.Repeat("b\n", rows)
	}
	for _, written := range []string{
		table(500, 500),
		strings.Repeat("[a] ", 500) + "\n\n[a]: https://x/" + strings.Repeat("a", 5000),
		strings.Repeat("- ", 1000) + "a",
		strings.Repeat("[a](", 1000),
	} {
		if got, err := p.Markdown(written); err != nil || string(got) != "<pre>"+written+"</pre>" {
			t.Errorf("%d bytes that begin %.20q give %d, %v", len(written), written, len(got), err)
		}
	}
	if got, _ := p.Markdown(table(10, 500)); !strings.HasPrefix(string(got), "<table>") {
		t.Errorf("an ordinary table gives %.40q", got)
	}
}
