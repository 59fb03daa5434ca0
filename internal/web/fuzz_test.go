package web

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ocx/internal/fuzztest"
	"ocx/internal/tool"
)

// FuzzMarkdown checks that no post makes a tag or a link that runs, or loads by itself.
func FuzzMarkdown(f *testing.F) {
	f.Add("<script>x</script> ![a](https://x/y \"t\") [b](&#106;avascript:x) <data:x> www.example.org a@b.org")
	f.Add("|a|b|\n|:-|-:|\n|`c`|~~d~~|\n\n3. [x] e\n\n```\"><f\ng\n```\n[r]\n\n[r]: //h")
	tags := regexp.MustCompile(`</?([^ >]*)([^>]*)>`)
	attributes := regexp.MustCompile(` (href|title|class|start|style|align|checked|disabled|type)="([^"]*)"`)
	harmless := strings.Fields("p br hr a em strong del code pre blockquote ul ol li input table thead tbody tr th td h1 h2 h3 h4 h5 h6")
	p := &page{Visit: Visit{Call: &tool.Call{URL: "https://h/p"}}}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, written string) {
		shown, err := p.Markdown(written)
		if err != nil {
			t.Fatal(err)
		}
		for _, tag := range tags.FindAllStringSubmatch(string(shown), -1) {
			if !slices.Contains(harmless, tag[1]) || attributes.ReplaceAllString(tag[2], "") != "" {
				t.Errorf("it makes the tag %s", tag[0])
			}
			for _, attribute := range attributes.FindAllStringSubmatch(tag[2], -1) {
				if u, err := url.Parse(html.UnescapeString(attribute[2])); attribute[1] == "href" && err == nil && slices.Contains([]string{"javascript", "data", "vbscript", "file"}, u.Scheme) {
					t.Errorf("it makes the link %s", tag[0])
				}
			}
		}
	}))
}
