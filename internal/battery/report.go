package battery

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"ocx/internal/protocol"
)

// A Report is how a battery stands.
type Report struct {
	Battery string  `json:"battery" doc:"the hash of its plan, by which it is resumed"`
	Pattern string  `json:"pattern,omitempty"`
	Check   bool    `json:"check,omitempty" doc:"it tries the tasks: its models are solution, which must pass each, and untouched, which must fail"`
	Round   int64   `json:"round" doc:"marks this use of the command, so that it tries each trial at most once"`
	Over    bool    `json:"over" doc:"whether the round has nothing left to send"`
	Waits   string  `json:"waits,omitempty" doc:"what keeps it from going on"`
	Note    string  `json:"note,omitempty" doc:"the address of its tech-note"`
	Models  []Score `json:"models"`
	Trials  []Trial `json:"trials"`
}

// A Score sums up one model's trials.
type Score struct {
	Model  string `json:"model"`
	Passed int    `json:"passed"`
	Scored int    `json:"scored" doc:"the trials that passed or failed"`
	NotRun int    `json:"not_run"`
	Rate   *Rate  `json:"rate,omitempty" doc:"absent if none was scored"`
	Mean   Cost   `json:"mean" doc:"of the trials that were scored"`
}

// A Rate is a share of passes, with Wilson's 95% interval.
type Rate struct {
	Pass float64 `json:"pass"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func wilson(passed, scored int) Rate {
	const z = 1.959964 // the normal distribution's 97.5th percentile
	n := float64(scored)
	p := float64(passed) / n
	middle, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return Rate{p, max(0, (middle-spread)/(1+z*z/n)), min(1, (middle+spread)/(1+z*z/n))}
}

func (b *Battery) report(all []standing, round int64) Report {
	r := Report{Battery: b.ID, Pattern: b.Pattern, Check: b.Check, Round: round}
	for _, s := range all {
		r.Trials = append(r.Trials, s.Trial)
	}
	for _, e := range b.Entrants {
		r.Models = append(r.Models, r.score(e.Name, ""))
	}
	return r
}

// score sums up a model's trials of one task or, given "", of all.
func (r Report) score(model, task string) Score {
	s, sum := Score{Model: model}, Cost{Tokens: new(0.0)}
	for _, t := range r.Trials {
		switch {
		case t.Model != model || task != "" && t.Task != task:
		case t.Outcome == NotRun:
			s.NotRun++
		case t.Scored():
			if s.Scored++; t.Outcome == Pass {
				s.Passed++
			}
			sum.Steps, sum.Seconds = sum.Steps+t.Steps, sum.Seconds+t.Seconds
			if t.Tokens == nil || sum.Tokens == nil {
				sum.Tokens = nil
			} else {
				*sum.Tokens += *t.Tokens
			}
		}
	}
	if n := float64(s.Scored); n > 0 {
		s.Rate, s.Mean = new(wilson(s.Passed, s.Scored)), Cost{Steps: sum.Steps / n, Seconds: sum.Seconds / n}
		if sum.Tokens != nil {
			s.Mean.Tokens = new(*sum.Tokens / n)
		}
	}
	return s
}

// Amiss returns the trials that a person has to see to: those that were not run and, in a check, those
// that show a task to be broken.
func (r Report) Amiss() []Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t Trial) bool {
		broken := r.Check && t.Scored() && (t.Outcome == Pass) != (t.Model == solution)
		return t.Outcome != NotRun && !broken
	})
}

// HeldBack reports whether the trial was not run only because another could not be.
func (t Trial) HeldBack() bool { return t.Why == heldBack }

// A Table is a header, and then rows, of plain text.
type Table [][]string

// ByModel has a row for each model.
func (r Report) ByModel() Table {
	table := Table{{"model", "passed", "rate", "95% interval", "not run", "steps", "time", "tokens"}}
	for _, s := range r.Models {
		row := []string{s.Model, s.tally(), "-", "-", strconv.Itoa(s.NotRun), "-", "-", "-"}
		if s.Rate != nil {
			row[2], row[3] = fmt.Sprintf("%.0f%%", 100*s.Rate.Pass), fmt.Sprintf("%.0f%% to %.0f%%", 100*s.Rate.Low, 100*s.Rate.High)
			copy(row[5:], s.Mean.cells())
		}
		table = append(table, row)
	}
	return table
}

// ByTask has a row for each task, and a column for each model.
func (r Report) ByTask() Table {
	table := Table{{"task"}}
	for _, s := range r.Models {
		table[0] = append(table[0], s.Model)
	}
	for _, t := range r.Trials {
		if t.Model == r.Models[0].Model && t.Number == 1 {
			row := []string{t.Task}
			for _, s := range r.Models {
				row = append(row, r.score(s.Model, t.Task).tally())
			}
			table = append(table, row)
		}
	}
	return table
}

func (r Report) byTrial() Table {
	table := Table{{"model", "task", "trial", "outcome", "steps", "time", "tokens", "run", "why"}}
	for _, t := range r.Trials {
		cost := []string{"-", "-", "-"}
		if t.Scored() && !r.Check {
			cost = t.cells()
		}
		table = append(table, slices.Concat([]string{t.Model, t.Task, strconv.Itoa(t.Number), string(t.Outcome)}, cost, []string{protocol.Short(t.Run), t.Why}))
	}
	return table
}

func (s Score) tally() string {
	if s.Scored == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d", s.Passed, s.Scored)
}

func (c Cost) cells() []string {
	cells := []string{strconv.FormatFloat(math.Round(10*c.Steps)/10, 'f', -1, 64), fmt.Sprintf("%.1fs", c.Seconds), "not metered"}
	if c.Tokens != nil {
		cells[2] = fmt.Sprintf("%.0f", *c.Tokens)
	}
	return cells
}
