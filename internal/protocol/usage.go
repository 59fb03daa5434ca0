package protocol

// Usage is what calls to one model cost, in tokens and in dollars.
type Usage struct {
	Model      string `json:"model,omitempty"`
	Calls      int64  `json:"calls"`
	Unmetered  int64  `json:"unmetered,omitempty" doc:"how many of the calls gave no count"`
	Input      int64  `json:"input" doc:"input that was not read from a cache"`
	Output     int64  `json:"output"`
	CacheRead  int64  `json:"cache_read,omitempty"`
	CacheWrite int64  `json:"cache_write,omitempty"`

	Cost      Dollars `json:"cost_usd,omitempty" doc:"in US dollars"`
	Priced    int64   `json:"priced,omitempty" doc:"how many of the calls that is the cost of"`
	Estimated int64   `json:"estimated,omitempty" doc:"for how many of those it is an estimate"`
}

// Tokens is what counts toward a limit. Cache reads do not: they repeat input that has been counted.
func (u Usage) Tokens() int64 { return u.Input + u.CacheWrite + u.Output }

// Add returns the sum of u and v, under u's model.
func (u Usage) Add(v Usage) Usage {
	u.Calls += v.Calls
	u.Unmetered += v.Unmetered
	u.Input += v.Input
	u.Output += v.Output
	u.CacheRead += v.CacheRead
	u.CacheWrite += v.CacheWrite
	u.Cost = u.Cost.Plus(v.Cost)
	u.Priced += v.Priced
	u.Estimated += v.Estimated
	return u
}

// Spent is the tokens that a run used before this attempt.
type Spent struct {
	Total int64 `json:"total"`
	Today int64 `json:"today"` // since midnight UTC
}
