package talk

import (
	"ocx/internal/attention"
	"ocx/internal/tool"
)

// ShowAttention says what the run with that name needs or waits for, if anything.
func ShowAttention(p *tool.Page, name string, a attention.Attention) {
	switch {
	case a.Need == attention.Stuck:
		p.Bad("%s %s.", name, a.Words())
		p.Next(a.Fix, "mend it")
	case a.Need == attention.Question:
		p.Note("%s %s", name, a.Words())
		p.Next("ocx questions", "answer it")
	case a.Words() != "":
		p.Note("%s %s.", name, a.Words())
	}
}
