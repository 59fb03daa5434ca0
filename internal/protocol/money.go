package protocol

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Dollars is an amount of US dollars.
type Dollars float64

// MaxDollars bounds a cap or a rate.
const MaxDollars = 1e9

// Plus returns the sum to a billionth, so that it shows none of the noise of binary fractions.
func (d Dollars) Plus(other Dollars) Dollars { return Dollars(math.Round(float64(d+other)*1e9) / 1e9) }

func (d Dollars) String() string {
	if d > 0 && d < 0.01 {
		return fmt.Sprintf("$%.4f", max(float64(d), 0.0001))
	}
	return fmt.Sprintf("$%.2f", float64(d))
}

// Rates are what a model costs.
type Rates struct {
	Input          float64     `json:"input" doc:"dollars for a million tokens"`
	Output         float64     `json:"output"`
	CacheRead      float64     `json:"cache_read,omitempty" doc:"absent if it costs what input does"`
	CacheWrite     float64     `json:"cache_write,omitempty" doc:"absent if it costs what input does"`
	CacheWriteHour float64     `json:"cache_write_hour,omitempty" doc:"for a cache that is kept an hour; absent if it costs what cache_write does"`
	WebSearch      float64     `json:"web_search,omitempty" doc:"dollars for a thousand"`
	FileSearch     float64     `json:"file_search,omitempty" doc:"dollars for a thousand"`
	Long           LongContext `json:"long,omitzero" doc:"what a call with much input costs more"`
}

// LongContext says how much dearer a whole call is once its input passes a size.
type LongContext struct {
	Above  int64   `json:"above" doc:"tokens of input, with those of the cache"`
	Input  float64 `json:"input" doc:"the factor for input and the cache"`
	Output float64 `json:"output" doc:"the factor for output"`
}

// Filled returns r with a value for each rate that is absent.
func (r Rates) Filled() Rates {
	if r.CacheRead == 0 {
		r.CacheRead = r.Input
	}
	if r.CacheWrite == 0 {
		r.CacheWrite = r.Input
	}
	if r.CacheWriteHour == 0 {
		r.CacheWriteHour = r.CacheWrite
	}
	return r
}

// AllowanceRequest asks whether a run may make a model call that costs money.
type AllowanceRequest struct {
	Attempt
	Usage []Usage `json:"usage,omitempty"` // of this attempt so far
	Wait  bool    `json:"wait,omitempty"`  // until it may, or for LongPoll
}

// Allowance is the server's answer.
type Allowance struct {
	Held   Trouble          `json:"held,omitzero"`    // why it may not: a cap is reached
	Left   Dollars          `json:"left"`             // under the nearest cap
	Prices map[string]Rates `json:"prices,omitempty"` // the admin's own, by model
}

// Cap names a cap on a day's spending, as it stood when the server wrote of it.
type Cap struct {
	Scope   string  `json:"scope" doc:"project, the hash of a run, or seat/ and the name of a bot's session"`
	Day     string  `json:"day" doc:"by UTC"`
	Dollars Dollars `json:"usd"`
	Offer   Dollars `json:"offer_usd,omitempty" doc:"in a question: what it offers to raise the cap to"`
}

// NextMidnight returns when the day, by UTC, in which t lies is over.
func NextMidnight(t time.Time) time.Time { return t.UTC().Truncate(day).Add(day) }

// ParseDollars reads an amount such as 50, 0.5 or $50.
func ParseDollars(text string) (Dollars, error) {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	if err != nil || math.IsNaN(amount) || amount < 0 || amount > MaxDollars {
		return 0, errors.New("write an amount of US dollars from 0 to a billion, such as 50 or 0.25")
	}
	return Dollars(math.Abs(amount)), nil // -0 is a number too
}
