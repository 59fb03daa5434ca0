package runs

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"ocx/internal/price"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Prices shows and changes the table of prices.
var Prices = tool.Define(tool.Spec{
	Name: "prices", Group: group, Needs: "2r", Changes: true, Preview: true,
	Doc: "Show what models are taken to cost, in US dollars. An admin can set a model's rates, which hold for the calls to come.",
}, prices)

const maxModelName = 100

type pricesInput struct {
	Model          string `json:"model,omitempty" arg:"optional" doc:"the model, as usage names it; without one, show all"`
	Input          string `json:"input,omitempty" doc:"set its dollars for a million tokens of input"`
	Output         string `json:"output,omitempty" doc:"the same, of output"`
	CacheRead      string `json:"cache_read,omitempty" doc:"the same, read from a cache"`
	CacheWrite     string `json:"cache_write,omitempty" doc:"the same, written to a cache"`
	CacheWriteHour string `json:"cache_write_hour,omitempty" doc:"the same, written to a cache that is kept an hour"`
	WebSearch      string `json:"web_search,omitempty" doc:"set its dollars for a thousand of the provider's web searches"`
	FileSearch     string `json:"file_search,omitempty" doc:"the same, of its file searches"`
	Reset          bool   `json:"reset,omitempty" doc:"forget the rates that were set for it"`
}

type pricesResult struct {
	Date   string       `json:"date" doc:"when the shipped rates were last checked"`
	Models []modelRates `json:"models"`
}

type modelRates struct {
	Model string `json:"model"`
	Own   bool   `json:"own,omitempty" doc:"an admin has set them"`
	protocol.Rates
}

func prices(ctx context.Context, call *tool.Call, in pricesInput) (pricesResult, error) {
	own, err := record.Of(call).Vault.Prices(ctx)
	if err != nil {
		return pricesResult{}, err
	}
	changed, err := in.change(ctx, call, own)
	if err != nil {
		return pricesResult{}, err
	}
	table := price.With(own)
	names := slices.Sorted(maps.Keys(table))
	if in.Model != "" {
		names = []string{in.Model}
	}
	result := pricesResult{Date: price.Date, Models: []modelRates{}}
	for _, name := range names {
		_, isOwn := price.Table(own).Find(name)
		if rates, found := table.Find(name); found {
			result.Models = append(result.Models, modelRates{Model: name, Own: isOwn, Rates: rates})
		} else if !changed {
			return result, tool.Errorf(tool.NotFound, "the table lacks %.100q, so it is counted at its provider's dearest rates", name).
				WithFix("ocx prices %s --input DOLLARS --output DOLLARS", tool.Quote(name))
		}
	}
	return result, nil
}

// change makes the change that was asked for, if any, in the vault and in own.
func (in pricesInput) change(ctx context.Context, call *tool.Call, own map[string]protocol.Rates) (changed bool, err error) {
	r, caller, err := record.For(ctx, call)
	sets := in != pricesInput{Model: in.Model, Reset: in.Reset}
	_, isOwn := own[in.Model]
	switch {
	case err != nil || !sets && !in.Reset:
		return false, err
	case !caller.Admin():
		return false, tool.Errorf(tool.Refused, "only an admin may change a price")
	case in.Model == "" || len(in.Model) > maxModelName || record.Title(in.Model) == "" || protocol.Printable(in.Model) != in.Model:
		return false, tool.Errorf(tool.Invalid, "name the model, in at most %d bytes", maxModelName).WithFix("ocx usage --by model")
	case sets && in.Reset:
		return false, tool.Errorf(tool.Invalid, "give either rates or --reset")
	case in.Reset && !isOwn:
		return false, tool.Errorf(tool.NotFound, "no rates have been set for %q", in.Model).WithFix("ocx prices")
	case in.Reset:
		delete(own, in.Model)
		return true, call.Change("forget the rates of "+in.Model, func() error { return r.Vault.ForgetPrice(ctx, in.Model) })
	}
	rates, known := price.With(own).Find(in.Model)
	if !known && (in.Input == "" || in.Output == "") {
		return false, tool.Errorf(tool.Invalid, "the table lacks %q, so give both --input and --output", in.Model)
	}
	rates, err = in.over(rates)
	if err != nil {
		return false, err
	}
	own[in.Model] = rates
	return true, call.Change("set the rates of "+in.Model, func() error { return r.Vault.SetPrice(ctx, in.Model, rates) })
}

// over returns rates with those that were given in their place.
func (in pricesInput) over(rates protocol.Rates) (protocol.Rates, error) {
	for _, given := range []struct {
		flag, amount string
		rate         *float64
	}{
		{"--input", in.Input, &rates.Input},
		{"--output", in.Output, &rates.Output},
		{"--cache-read", in.CacheRead, &rates.CacheRead},
		{"--cache-write", in.CacheWrite, &rates.CacheWrite},
		{"--cache-write-hour", in.CacheWriteHour, &rates.CacheWriteHour},
		{"--web-search", in.WebSearch, &rates.WebSearch},
		{"--file-search", in.FileSearch, &rates.FileSearch},
	} {
		if given.amount == "" {
			continue
		}
		dollars, err := protocol.ParseDollars(given.amount)
		if err != nil {
			return rates, tool.Errorf(tool.Invalid, "%s: %w", given.flag, err)
		}
		*given.rate = float64(dollars)
	}
	if rates.Input == 0 && rates.Output == 0 {
		return protocol.Rates{}, nil // It is free, and so is its cache.
	}
	return rates, nil
}

func (r pricesResult) Show(p *tool.Page) {
	var rows [][]string
	for _, m := range r.Models {
		row, rates := []string{m.Model}, m.Filled()
		for _, rate := range []float64{rates.Input, rates.Output, rates.CacheRead, rates.CacheWrite} {
			row = append(row, strconv.FormatFloat(rate, 'g', 6, 64))
		}
		switch {
		case m.Own:
			row = append(row, "set here")
		case m.Long.Above > 0:
			row = append(row, "dearer above "+grouped(m.Long.Above)+" tokens")
		default:
			row = append(row, "")
		}
		rows = append(rows, row)
	}
	p.Table([]string{"model", "input", "output", "cache read", "cache write", ""}, rows)
	p.Note("US dollars for a million tokens. The shipped rates are those of %s.", r.Date)
}
