package protocol

import (
	"strings"
	"testing"
)

func TestASetCannotChangeWhatIsTakenFromTheEnvironment(t *testing.T) {
	const page = `{"process": {"command": ["true"], "services": {
		"asks": {"url": "https://own.example", "url_from_environment": true}, "plain": {"url": "https://own.example"}}}}`
	environment := func() (Environment, error) {
		return Environment{Services: map[string]string{"asks": "https://shared.example", "plain": "https://shared.example"}}, nil
	}
	for set, want := range map[string]string{
		`limits.wall=1h`: "https://shared.example https://own.example",
		`process.services.asks.url=https://set.example`:       "https://set.example https://own.example",
		`process.services.asks={"url":"https://set.example"}`: "https://set.example https://own.example",
		`process.services.asks=null`:                          " https://own.example",
		`process.services.asks.url_from_environment=false`:    "--set cannot change",
		`process.services.plain.url_from_environment=true`:    "--set cannot change",
		`environment=true`:                                    "--set cannot change",
	} {
		run, err := Run{Objective: "Work."}.Compose(page, environment, set)
		got := run.Process.Services["asks"].URL + " " + run.Process.Services["plain"].URL
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("--set %s gave %q, want %q", set, got, want)
		}
	}
}
