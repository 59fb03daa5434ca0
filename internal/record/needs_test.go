package record

import (
	"slices"
	"testing"
)

func TestMachinesAreAskedAboutABotsPrograms(t *testing.T) {
	r, _ := withRun(t)
	admin := asAdmin
	admin.Letters += "k"
	for program, page := range map[string]string{
		"bare":   `{"programs": ["bare"]}`,
		"fenced": "```json\n{\"programs\": [\"fenced\"]}\n```\n",
		"typed":  "\uFEFFOur helper.\r\n\r\n```JSON\r\n{\"programs\": [\"typed\"]}\r\n```\r\n\r\nAsk it anything.\r\n",
	} {
		version, err := r.NewVersion(t.Context(), admin, "bot/"+program, page)
		must(t, err)
		must(t, r.Write(t.Context(), admin, version))
		if asked, err := r.view().programs(t.Context()); !slices.Contains(asked, program) {
			t.Errorf("after the page %q, machines are asked about %q, %v", page, asked, err)
		}
	}
}
