package manual

import (
	"context"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"ocx/internal/tool"
)

func TestManPagesKeepTextAsText(t *testing.T) {
	type input struct {
		Path string `json:"dot_file,omitempty" doc:".profile, or 'a\\b' under ~"`
		Seal string `json:"seal,omitempty" arg:"hidden"`
	}
	odd := tool.Define(tool.Spec{Name: "odd_one", Group: "Odd", Doc: "Read `--it`.\n\n'Quoted' and\n.dotted."},
		func(context.Context, *tool.Call, input) (struct{}, error) { return struct{}{}, nil })
	pages := ManPages([]*tool.Tool{odd}, pflag.NewFlagSet("", pflag.ContinueOnError), Edition{Release: "abc"})
	for name, parts := range map[string][]string{
		"ocx.1":         {".BR ocx\\-odd\\-one (1)\n", ".SH ENVIRONMENT\n"},
		"ocx-odd-one.1": {`Read \fB\-\-it\fR.`, "\n\\(aqQuoted\\(aq and .dotted.\n", `\fB\-\-dot\-file`, "\n\\&.profile, or \\(aqa\\eb\\(aq under \\(ti"},
	} {
		for _, part := range parts {
			if page := string(pages[name]); !strings.Contains(page, part) || strings.Contains(page, "seal") {
				t.Errorf("want %q, and no hidden input, in %s:\n%s", part, name, page)
			}
		}
	}
}
