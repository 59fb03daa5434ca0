// Package price says what a model call costs, in US dollars.
//
// OCX ships a dated table of the providers' list prices, and a project's admin can lay their own over
// it. A call is priced once, by its gate, so a change of the table leaves the past as it was.
//
// Where it cannot know, it errs high and says so, because the caps on spending rest on it.
package price

import (
	"maps"
	"regexp"
	"strings"
	"sync"

	"ocx/internal/protocol"
)

// Counts are what one model read and wrote in one pass. A call can have several passes.
type Counts struct {
	Model          string
	Input          int64 // that was neither read from a cache nor written to one
	Output         int64
	CacheRead      int64
	CacheWrite     int64
	CacheWriteHour int64 // the part of CacheWrite that is kept for an hour
	WebSearches    int64
	FileSearches   int64
	Premium        bool // the provider served it in a faster tier, which has no list price here
}

// Usage returns the tokens of the pass, as part of no call.
func (c Counts) Usage() protocol.Usage {
	return protocol.Usage{Model: c.Model, Input: c.Input, Output: c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite}
}

// premium is how much dearer a faster tier is taken to be.
const premium = 2

var snapshot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`) })

// A Table holds the rates of models, by name.
type Table map[string]protocol.Rates

// With returns the shipped table, with an admin's rates in place of its own.
func With(own map[string]protocol.Rates) Table {
	table := anthropic()
	maps.Copy(table, openAI())
	maps.Copy(table, own)
	return table
}

// Find returns a model's rates. A gateway's prefix, and the date of a snapshot, need not be in the table.
// No other ending is dropped, since "-pro" can be twelve times the price.
func (t Table) Find(model string) (protocol.Rates, bool) {
	bare := model[strings.LastIndex(model, "/")+1:]
	undated := snapshot().ReplaceAllString(bare, "")
	for _, name := range []string{model, bare, undated} {
		if rates, found := t[name]; found {
			return rates, true
		}
	}
	return protocol.Rates{}, false
}

// Cost returns what one pass costs at a service with that meter, and whether that is only an estimate.
func (t Table) Cost(meter string, c Counts) (cost protocol.Dollars, estimated bool) {
	if IsFree(meter) {
		return 0, false
	}
	rates, found := t.Find(c.Model)
	if !found {
		rates = Dearest(meter)
	}
	cost = At(rates, c)
	if c.Premium {
		cost *= premium
	}
	return cost, !found || c.Premium
}

// IsFree reports whether a service with that meter serves local models.
func IsFree(meter string) bool { return meter == "ollama" }

// At returns what one pass costs at the given rates.
func At(r protocol.Rates, c Counts) protocol.Dollars {
	const million, thousand = 1e6, 1e3
	r = r.Filled()
	reading := float64(c.Input)*r.Input + float64(c.CacheRead)*r.CacheRead + float64(c.CacheWrite)*r.CacheWrite +
		float64(c.CacheWriteHour)*max(0, r.CacheWriteHour-r.CacheWrite)
	writing := float64(c.Output) * r.Output
	if r.Long.Above > 0 && c.Input+c.CacheRead+c.CacheWrite > r.Long.Above {
		reading *= r.Long.Input
		writing *= r.Long.Output
	}
	tools := float64(c.WebSearches)*r.WebSearch + float64(c.FileSearches)*r.FileSearch
	return protocol.Dollars((reading+writing)/million + tools/thousand)
}

// Dearest returns the highest of each of the shipped rates of a meter's provider.
func Dearest(meter string) (dearest protocol.Rates) {
	models := anthropic()
	if meter == "openai" {
		models = openAI()
	}
	for _, r := range models {
		dearest.Input = max(dearest.Input, r.Input)
		dearest.Output = max(dearest.Output, r.Output)
		dearest.CacheRead = max(dearest.CacheRead, r.CacheRead)
		dearest.WebSearch = max(dearest.WebSearch, r.WebSearch)
		dearest.FileSearch = max(dearest.FileSearch, r.FileSearch)
		dearest.CacheWrite = max(dearest.CacheWrite, r.Filled().CacheWrite)
		dearest.CacheWriteHour = max(dearest.CacheWriteHour, r.Filled().CacheWriteHour)
	}
	return dearest
}

// Afterwards estimates the cost of totals that no gate has priced, as an earlier release's did not.
// They do not say whose model it was, so one that the table lacks is taken for a local one.
func (t Table) Afterwards(u protocol.Usage) protocol.Dollars {
	rates, _ := t.Find(u.Model)
	rates.Long = protocol.LongContext{} // Totals do not say how long each call was.
	return At(rates, Counts{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite})
}
