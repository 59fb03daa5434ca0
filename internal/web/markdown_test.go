package web

import (
	"strings"
	"testing"

	"ocx/internal/tool"
)

func TestMarkdown(t *testing.T) {
	p := &page{Visit: Visit{Call: &tool.Call{URL: "https://h/p"}}}
	for written, want := range map[string]string{
		"**a** `<b>`":                        "<strong>a</strong> <code>&lt;b&gt;</code>",
		"<script>x</script> y":               "&lt;script&gt;x&lt;/script&gt; y",
		"![cat](https://x/c.png)":            `<a href="https://x/c.png">cat</a>`,
		"![](https://x/c.png)":               `<a href="https://x/c.png">image</a>`,
		"![a](data:image/png;base64,AA)":     "a",
		"[a](/info/12)":                      `<a href="https://h/p/info/12">a</a>`,
		"[a](JavaScript:x)":                  "a",
		"[a](&#106;avascript:x)":             "a",
		"[a](<java\tscript:x>)":              "a",
		"[a][r]\n\n[r]: javascript:x":        "a",
		"<javascript:x>":                     "javascript:x",
		"[a](https://x/\"onclick=\"y)":       `<a href="https://x/%22onclick=%22y">a</a>`,
		"see https://x.example/a, and reply": `see <a href="https://x.example/a">https://x.example/a</a>, and reply`,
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
