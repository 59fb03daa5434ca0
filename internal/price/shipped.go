package price

import "ocx/internal/protocol"

// Date is the day on which the shipped rates were last checked.
const Date = "2027-01-02"

func anthropic() Table {
	// A write to the cache costs a quarter more than input, and twice as much if it is kept for an hour.
	model := func(input, cacheRead, output float64) protocol.Rates {
		return protocol.Rates{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: 1.25 * input, CacheWriteHour: 2 * input, WebSearch: 10}
	}
	return Table{
		"claude-fable-5-1": model(10, 0.25, 50),
		"claude-fable-5":   model(10, 1, 50),

		"claude-opus-5-6": model(4, 0.2, 20),
		"claude-opus-5-5": model(4, 0.2, 20),
		"claude-opus-5":   model(5, 0.5, 25),
		"claude-opus-4-8": model(5, 0.5, 25),
		"claude-opus-4-7": model(5, 0.5, 25),
		"claude-opus-4-6": model(5, 0.5, 25),
		"claude-opus-4-5": model(5, 0.5, 25),
		"claude-opus-4-1": model(15, 1.5, 75),
		"claude-opus-4":   model(15, 1.5, 75),

		"claude-sonnet-5-5": model(2, 0.1, 10),
		"claude-sonnet-5":   model(2, 0.2, 10),
		"claude-sonnet-4-6": model(3, 0.3, 15),
		"claude-sonnet-4-5": dearerAbove(200_000, 2, 1.5, model(3, 0.3, 15)),
		"claude-sonnet-4":   model(3, 0.3, 15),

		"claude-haiku-5-5": dearerAbove(100_000, 5, 5, model(0.1, 0.01, 0.5)),
		"claude-haiku-4-5": model(1, 0.1, 5),
	}
}

func openAI() Table {
	model := func(input, cacheRead, output float64) protocol.Rates {
		return protocol.Rates{Input: input, Output: output, CacheRead: cacheRead, WebSearch: 10, FileSearch: 2.5}
	}
	long := func(input, cacheRead, output float64) protocol.Rates {
		return dearerAbove(272_000, 2, 1.5, model(input, cacheRead, output))
	}
	// From gpt-5.6 on, a write to the cache costs a quarter more than input.
	recent := func(input, cacheRead, output float64) protocol.Rates {
		rates := long(input, cacheRead, output)
		rates.CacheWrite = 1.25 * input
		return rates
	}
	const noCache = 0
	return Table{
		"gpt-6.3-astra": recent(8, 0.4, 40),
		"gpt-6.2-astra": recent(8, 0.4, 40),
		"gpt-6.1-sol":   recent(2, 0.1, 10),
		"gpt-6-astra":   recent(10, 1, 50),
		"gpt-6-sol":     recent(2, 0.2, 10),
		"gpt-6-luna":    recent(0.1, 0.01, 0.5),
		"gpt-5.6-sol":   recent(4, 0.4, 20),
		"gpt-5.6-terra": recent(2, 0.2, 12),
		"gpt-5.6-luna":  recent(0.2, 0.02, 1.2),

		"gpt-5.5":      long(5, 0.5, 30),
		"gpt-5.5-pro":  long(30, noCache, 180),
		"gpt-5.4":      long(2.5, 0.25, 15),
		"gpt-5.4-pro":  long(30, noCache, 180),
		"gpt-5.4-mini": model(0.75, 0.075, 4.5),
		"gpt-5.4-nano": model(0.2, 0.02, 1.25),

		"gpt-5.3-codex":      model(1.75, 0.175, 14),
		"gpt-5.2":            model(1.75, 0.175, 14),
		"gpt-5.2-codex":      model(1.75, 0.175, 14),
		"gpt-5.2-pro":        model(21, noCache, 168),
		"gpt-5.1":            model(1.25, 0.125, 10),
		"gpt-5.1-codex":      model(1.25, 0.125, 10),
		"gpt-5.1-codex-max":  model(1.25, 0.125, 10),
		"gpt-5.1-codex-mini": model(0.25, 0.025, 2),
		"gpt-5":              model(1.25, 0.125, 10),
		"gpt-5-codex":        model(1.25, 0.125, 10),
		"gpt-5-pro":          model(15, noCache, 120),
		"gpt-5-mini":         model(0.25, 0.025, 2),
		"gpt-5-nano":         model(0.05, 0.005, 0.4),

		"gpt-4.1":      model(2, 0.5, 8),
		"gpt-4.1-mini": model(0.4, 0.1, 1.6),
		"gpt-4o":       model(2.5, 1.25, 10),
		"gpt-4o-mini":  model(0.15, 0.075, 0.6),
		"o3":           model(2, 0.5, 8),
		"o3-pro":       model(20, noCache, 80),
		"o4-mini":      model(1.1, 0.275, 4.4),

		"text-embedding-3-large": {Input: 0.13},
		"text-embedding-3-small": {Input: 0.02},
	}
}

func dearerAbove(tokens int64, input, output float64, rates protocol.Rates) protocol.Rates {
	rates.Long = protocol.LongContext{Above: tokens, Input: input, Output: output}
	return rates
}
