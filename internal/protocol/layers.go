package protocol

import (
	"cmp"
	"slices"
	"time"
)

// Run is the body of a run message: an objective, and the layers that say how to work toward it.
type Run struct {
	Objective string            `json:"objective" doc:"what the run is for"`
	Checkin   string            `json:"checkin,omitempty" doc:"the check-in to work on"`
	Manual    bool              `json:"manual,omitempty" doc:"wait until a person starts it on the node"`
	With      map[string]string `json:"with,omitempty" doc:"the values of its parameters"`
	Pattern   *PatternRef       `json:"pattern,omitempty" doc:"where its layers were copied from"`
	Seat      *Seat             `json:"seat,omitempty" doc:"the place in a fleet that it fills"`
	Layers
}

// PatternRef names the version of a pattern that a run was made from.
type PatternRef struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// Layers are what a pattern holds. A `v1` tag gives a key's older name, which is still accepted.
type Layers struct {
	Parameters  map[string]Parameter `json:"parameters,omitempty"`
	Senders     []string             `json:"senders,omitempty" doc:"letters, beyond admin and setup, to which the pattern is open"`
	Environment bool                 `json:"environment,omitempty" doc:"merge in the project's environment"`
	Workspace   []Step               `json:"workspace,omitempty"`
	Sandbox     *Sandbox             `json:"sandbox,omitempty"`
	Limits      Limits               `json:"limits,omitzero"`
	Process     Process              `json:"process"`

	EnvironmentOptional bool `json:"environment_optional,omitempty" doc:"go on if the environment's setup fails, and do without the environment if the run must be isolated"`
}

// The steps that make a workspace.
const (
	StepDirectory = "directory"
	StepPassword  = "password"
	StepClone     = "clone"
	StepCheckout  = "checkout"
	StepFiles     = "files"
	StepCache     = "cache"
	StepCommand   = "command"
)

// Step is one step of making a workspace. Which keys it takes depends on Step.
type Step struct {
	Step     string   `json:"step" doc:"directory, password, clone, checkout, files, cache or command"`
	At       string   `json:"at,omitempty"`
	RemoveOn string   `json:"remove_on,omitempty"`
	Of       string   `json:"of,omitempty"`
	Into     string   `json:"into,omitempty"`
	Name     string   `json:"name,omitempty"`
	Shared   bool     `json:"shared,omitempty"`
	Lasting  bool     `json:"lasting,omitempty" doc:"a cache that cannot be made again, so the node never evicts it"`
	Command  []string `json:"command,omitempty"`

	FromTrunk []string `json:"from_trunk,omitempty" doc:"files or folders to write as trunk has them, whatever the check-in holds"`
}

// Limits bound a run. Zero means the default, which for most is no limit.
type Limits struct {
	Wall               Duration `json:"wall,omitempty"`
	Stall              Duration `json:"stall,omitempty" doc:"how long a turn may go without a call, output or processor use"`
	CPU                int      `json:"cpu,omitempty" doc:"seconds"`
	Processes          int      `json:"processes,omitempty"`
	FileSize           Size     `json:"file_size,omitempty"`
	Memory             Size     `json:"memory,omitempty"`
	Processors         int      `json:"processors,omitempty" doc:"how many a cluster's scheduler sets aside; other nodes ignore it"`
	GPUs               int      `json:"gpus,omitempty" doc:"how many a cluster's scheduler sets aside; other nodes ignore it"`
	Tokens             int64    `json:"tokens,omitempty"`
	TokensPerDay       int64    `json:"tokens_per_day,omitempty"`
	CostPerDay         Dollars  `json:"cost_per_day,omitempty" doc:"US dollars, for the run and the runs under it"`
	TurnsWithoutPerson int      `json:"turns_without_person,omitempty"`
	DeliveriesPerHour  int      `json:"deliveries_per_hour,omitempty"`
}

// Process says what to run, and how it talks with its thread.
type Process struct {
	Command          []string           `json:"command"`
	Cwd              string             `json:"cwd,omitempty"`
	Env              map[string]string  `json:"env,omitempty"`
	User             string             `json:"user,omitempty"`
	Keep             Keep               `json:"keep,omitzero"`
	Session          bool               `json:"session,omitempty"`
	Hears            []string           `json:"hears,omitempty" doc:"whom a session hears besides its sender: logins, @team for those who may commit or send runs, or * for everyone"`
	Ends             bool               `json:"ends,omitempty"`
	Checkins         []string           `json:"checkins,omitempty" doc:"globs of the branches whose new check-ins a session is given"`
	Schedule         *Schedule          `json:"schedule,omitempty" doc:"when a session is given a tick"`
	Verdict          bool               `json:"verdict,omitempty" doc:"tag the check-in ci: pass on exit 0, nothing on 125, else fail"`
	Deliveries       string             `json:"deliveries,omitempty" doc:"feed or start"`
	Terminal         bool               `json:"terminal,omitempty"`
	TerminalReady    string             `json:"terminal_ready,omitempty" doc:"at_once or status"`
	InterruptKeys    string             `json:"interrupt_keys,omitempty" doc:"those that make the program on a terminal break off its turn"`
	Screens          []Screen           `json:"screens,omitempty" doc:"those at which the program on a terminal is known to wait"`
	Compact          *Compaction        `json:"compact,omitempty" doc:"how the program is made to shorten its conversation"`
	Clear            *Clearing          `json:"clear,omitempty" doc:"how the program is made to begin a new conversation"`
	Retry            *bool              `json:"retry,omitempty" doc:"take a turn again once its provider's trouble has passed; by default, a session with turns does"`
	Background       bool               `json:"background,omitempty" doc:"the program prints only answers, and may go on working after one"`
	Agent            *Agent             `json:"agent,omitempty" doc:"the agent program that takes the turns"`
	Reply            string             `json:"reply,omitempty" doc:"stdout"`
	Restart          bool               `json:"restart,omitempty"`
	Branches         []string           `json:"branches,omitzero"`
	UnversionedFiles []Share            `json:"unversioned_files,omitempty" v1:"shares"`
	Services         map[string]Service `json:"services,omitempty"`
}

// Keep says how much of the end of each stream goes into `ended`.
type Keep struct {
	Stdout     *Size  `json:"stdout,omitempty"`
	Stderr     *Size  `json:"stderr,omitempty"`
	StdoutWhen string `json:"stdout_when,omitempty" doc:"failed or always"`
}

// Share is a file to share as an unversioned file after a successful run.
type Share struct {
	At string `json:"at"`
	As string `json:"as"`
}

// Service is an HTTP API that the gate forwards to, setting headers outside the sandbox.
type Service struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Meter   string            `json:"meter,omitempty" doc:"anthropic, openai or ollama"`
	Check   string            `json:"check,omitempty" doc:"a path to GET, to try the service's secrets"`
	Paths   []string          `json:"paths,omitempty" doc:"the only paths below url that the run may call, where a last /* covers all below; by default, inference if it has a meter, or else all"`

	URLFromEnvironment bool `json:"url_from_environment,omitempty" doc:"take the environment's URL for it, even if the pattern takes nothing else from there"`
}

// Steps returns the workspace's steps. The first is always its directory.
func (l Layers) Steps() []Step {
	if len(l.Workspace) > 0 && l.Workspace[0].Step == StepDirectory {
		return l.Workspace
	}
	return append([]Step{{Step: StepDirectory, At: "$$root$$/$$run$$", RemoveOn: "saved"}}, l.Workspace...)
}

// Has reports whether the workspace has a step of that kind.
func (l Layers) Has(step string) bool {
	return slices.ContainsFunc(l.Workspace, func(s Step) bool { return s.Step == step })
}

// Wall returns how long the run may last, or 0 for ever.
func (l Layers) Wall() time.Duration {
	if l.Limits.Wall == 0 && !l.Process.Restart {
		return 24 * time.Hour
	}
	return time.Duration(l.Limits.Wall)
}

// Source returns the name of the check-in that a checkout or files step of r opens.
func (r Run) Source(s Step) string {
	return cmp.Or(r.Checkin, r.Values().Fill(s.Of), "trunk")
}

// MaxTurnsWithoutPerson returns that limit, or its default.
func (l Limits) MaxTurnsWithoutPerson() int { return cmp.Or(l.TurnsWithoutPerson, 20) }

// MaxDeliveriesPerHour returns that limit, or its default.
func (l Limits) MaxDeliveriesPerHour() int { return cmp.Or(l.DeliveriesPerHour, 600) }

// TurnPerPost reports whether each delivery starts a process of its own.
func (p Process) TurnPerPost() bool { return p.Session && p.Deliveries == "start" }

// MaxKeep bounds each kept stream, so that an `ended` fits in a post even when every byte is escaped.
const MaxKeep = 256 << 10

// Sizes returns how many bytes to keep of each stream.
func (k Keep) Sizes() (stdout, stderr int) {
	fallback := Size(4 << 10)
	return int(min(*cmp.Or(k.Stdout, &fallback), MaxKeep)), int(min(*cmp.Or(k.Stderr, &fallback), MaxKeep))
}

// PostsStdout reports whether the standard output goes into an `ended` like e.
func (k Keep) PostsStdout(e Ended) bool { return k.StdoutWhen == "always" || !e.Succeeded() }
