//go:build long

package e2e

import (
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/meaning/meaningtest"
	"ocx/internal/ocxtest"
)

func TestARunSearchesByMeaningWithItsOwnLetters(t *testing.T) {
	t.Parallel()
	p, ollama := ocxtest.Up(t), meaningtest.New(t)
	pushOllama(p, p.Admin, ollama.URL)
	p.Do("ticket", "Broken", "car")
	pushWikiPage(p, p.Admin, "Garage", "car")
	p.Do("meaning", meaningtest.Model, "--update")

	const script = `ocx search --meaning automobile --json; ocx meaning --off --json || true`
	output := p.Output(p.Send(p.SignedIn(script)))
	ocxtest.Contains(t, output, `"Broken"`, `"Garage"`, `"refused"`)

	layers := p.SignedIn(script)
	layers.Senders = []string{"R"}
	p.SavePattern("run/seek", layers)
	sent := ocxtest.Call[struct{ Run string }](p, "create", "Seek", "--pattern", "run/seek", p.AddUser("ann", "oj234R"))
	output = p.Output(sent.Run)
	if ocxtest.Contains(t, output, `"Garage"`); strings.Contains(output, "Broken") {
		t.Errorf("the run of one who may not read tickets found one: %s", output)
	}
}

func TestTheIndexIsFilledWithNoServerAndNoFullText(t *testing.T) {
	t.Parallel()
	p, ollama := ocxtest.Up(t), meaningtest.New(t)
	pushOllama(p, p.Admin, ollama.URL)
	p.Do("ticket", "Broken", "car")
	p.Crash()
	fossiltest.NewDir(t).Run("fts-config", "index", "off", "-R", p.Repository)
	p.Do("-R", p.Repository, "meaning", meaningtest.Model)
	p.Do("-R", p.Repository, "meaning", "--update")
	if a := searchByMeaning(p, "automobile", "-R", p.Repository); a.found() != "tickets by meaning" || a.Note != "" {
		t.Errorf("got %+v", a)
	}
}
