package web

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

// maxChartDays keeps each day's bar wide enough to see.
const maxChartDays = 366

type spending struct {
	From  string
	Total runs.Tokens
	Rows  []spendingRow
}

type spendingRow struct {
	Name, Objective string
	runs.Tokens
}

// Share returns a row's percentage of all tokens.
func (s spending) Share(row spendingRow) int64 {
	if !row.Metered {
		return 0
	}
	return 100 * (*row.Input + *row.Output) / max(1, *s.Total.Input+*s.Total.Output)
}

type usageView struct {
	Days  int
	Run   string
	By    map[string]spending
	Chart chart
}

// Periods returns the numbers of days on offer.
func (usageView) Periods() []int { return []int{7, 30, 90} }

func (p *page) usage() (view, error) {
	days, err := strconv.Atoi(cmp.Or(p.given.Get("days"), "30"))
	if err != nil || days < 1 || days > maxChartDays {
		return view{}, tool.Errorf(tool.Invalid, "the chart shows from 1 to %d days", maxChartDays).WithFix("ocx usage --days N")
	}
	v := usageView{Days: days, Run: p.given.Get("run"), By: map[string]spending{}}
	for _, by := range []string{"day", "run", "model", "user"} {
		var s spending
		if err := p.call("usage", args{"by": by, "days": days, "run": v.Run}, &s); err != nil {
			return view{}, err
		}
		v.By[by] = s
	}
	first, err := time.Parse(time.DateOnly, v.By["day"].From)
	v.Chart = chartOf(v.By["day"].Rows, first, days)
	return view{Template: "usage", Title: "Usage", Section: "usage", Follows: true, Data: v}, err
}

// A chart has a bar for each day. Its measures are percentages, so it fits any width without stretching its text.
type chart struct {
	Bars  []bar
	Rules []rule
}

type bar struct {
	Day                   time.Time
	Input, Output         int64
	X, Middle, Width      float64
	InputY, InputHeight   float64
	OutputY, OutputHeight float64
	Labelled              bool
}

type rule struct {
	Y      float64
	Tokens int64
}

func chartOf(rows []spendingRow, first time.Time, days int) (c chart) {
	c.Bars = make([]bar, days)
	most := int64(1)
	for _, row := range rows {
		day, _ := time.Parse(time.DateOnly, row.Name) // The tool wrote it so.
		if i := int(day.Sub(first).Hours() / 24); row.Metered && i >= 0 && i < days {
			c.Bars[i].Input, c.Bars[i].Output = *row.Input, *row.Output
			most = max(most, *row.Input+*row.Output)
		}
	}
	step := roundStep(most)
	top := (most + step - 1) / step * step
	height := func(tokens int64) float64 { return math.Round(1e4*float64(tokens)/float64(top)) / 100 }
	for tokens := int64(0); tokens <= top; tokens += step {
		c.Rules = append(c.Rules, rule{100 - height(tokens), tokens})
	}
	slot := 100 / float64(days)
	for i := range c.Bars {
		b := &c.Bars[i]
		b.Day, b.Labelled = first.AddDate(0, 0, i), (days-1-i)%((days+3)/4) == 0
		b.X, b.Middle, b.Width = slot*(float64(i)+0.15), slot*(float64(i)+0.5), slot*0.7
		b.InputHeight, b.OutputHeight = height(b.Input), height(b.Output)
		b.InputY = 100 - b.InputHeight
		b.OutputY = b.InputY - b.OutputHeight
	}
	return c
}

// roundStep returns 1, 2 or 5 times a power of ten, of which at most four reach most.
func roundStep(most int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{power, 2 * power, 5 * power} {
			if step >= (most+3)/4 {
				return step
			}
		}
	}
}
