package price

import (
	"math"
	"testing"

	"ocx/internal/protocol"
)

func TestCost(t *testing.T) {
	const m = 1_000_000
	table := With(map[string]protocol.Rates{"gpt-5": {Input: 1, Output: 2}, "mine": {}})
	for name, c := range map[string]struct {
		meter     string
		counts    Counts
		want      protocol.Dollars
		estimated bool
	}{
		"each kind apart":          {"anthropic", Counts{Model: "claude-opus-4-5", Input: m, Output: 2 * m, CacheRead: 4 * m, CacheWrite: 8 * m}, 5 + 50 + 2 + 50, false},
		"a cache kept for an hour": {"anthropic", Counts{Model: "claude-opus-4-5", CacheWrite: 2 * m, CacheWriteHour: m}, 6.25 + 10, false},
		"the provider's tools":     {"openai", Counts{Model: "gpt-5.5", WebSearches: 100, FileSearches: 1000}, 1 + 2.5, false},
		"up to a long context":     {"anthropic", Counts{Model: "claude-sonnet-4-5", Input: 200_000, Output: m}, 0.6 + 15, false},
		"a long context":           {"anthropic", Counts{Model: "claude-sonnet-4-5", Input: 200_000, CacheRead: m, Output: m}, 1.2 + 0.6 + 22.5, false},
		"a snapshot":               {"anthropic", Counts{Model: "claude-haiku-4-5-20251001", Input: m}, 1, false},
		"through a gateway":        {"openai", Counts{Model: "openai/gpt-5-mini-2025-08-07", Output: m}, 2, false},
		"a model with no cache":    {"openai", Counts{Model: "gpt-5-pro", CacheRead: m}, 15, false},
		"an admin's rates":         {"openai", Counts{Model: "gpt-5", Input: m, Output: m}, 3, false},
		"an admin's free model":    {"openai", Counts{Model: "mine", Input: m, CacheRead: m}, 0, false},
		"a local model":            {"ollama", Counts{Model: "claude-opus-4-5", Input: m}, 0, false},
		"an unknown of Anthropic":  {"anthropic", Counts{Model: "claude-haiku-4-5-ultra", Input: m, Output: m, CacheRead: m}, 15 + 75 + 1.5, true},
		"an unknown of OpenAI":     {"openai", Counts{Input: m, Output: m}, 30 + 180, true},
		"a faster tier":            {"anthropic", Counts{Model: "claude-opus-5", Output: m, Premium: true}, 50, true},
	} {
		if got, estimated := table.Cost(c.meter, c.counts); math.Abs(float64(got-c.want)) > 1e-9 || estimated != c.estimated {
			t.Errorf("%s: got %v, estimated %v; want %v, %v", name, got, estimated, c.want, c.estimated)
		}
	}
}
