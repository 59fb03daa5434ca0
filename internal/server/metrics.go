package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/version"
)

func (s *Server) routeMetrics() {
	s.mux.HandleFunc("GET /metrics", s.metrics)
	s.mux.HandleFunc("GET "+Path+"/metrics", s.metrics)
}

// metrics answers Prometheus. It tells nothing that `status` and `budget` do not tell the same login.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	caller, err := s.admit(r)
	switch {
	case err != nil:
	case caller.Login == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="OCX"`)
		err = tool.Errorf(tool.Unauthenticated, "metrics are for a login that may read the forum")
	case !caller.Has("2") || caller.Run != "":
		err = tool.Errorf(tool.Refused, "metrics are for a login that holds the letter 2, and is no run")
	}
	var page exposition
	if err == nil {
		err = s.measure(r.Context(), &page)
	}
	if err != nil {
		s.fail(w, r, "metrics", err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write([]byte(page.String())) // A scraper that has gone will ask again.
}

func (s *Server) measure(ctx context.Context, page *exposition) error {
	runs, err := s.record.OpenRuns(ctx)
	if err != nil {
		return err
	}
	placement, err := s.record.Placement(ctx)
	if err != nil {
		return err
	}
	sent, artifacts, err := s.record.Totals(ctx)
	if err != nil {
		return err
	}
	page.family("ocx_build_info", "gauge", "The server's release.")
	page.sample(1, "release", version.String())
	page.family("ocx_runs_sent_total", "counter", "Runs on the record.")
	page.sample(sent)
	page.family("ocx_artifacts_total", "counter", "Posts, check-ins and other events on the record.")
	page.sample(artifacts)

	states, oldest := map[string]int64{}, int64(0)
	for _, run := range runs {
		state := string(run.State.Phase)
		if _, silent := placement.Silent(run); silent {
			state = string(protocol.Silent)
		}
		if states[state]++; run.State.Phase == protocol.Waiting && !run.ByHand() && (oldest == 0 || run.State.Since.Unix() < oldest) {
			oldest = run.State.Since.Unix()
		}
	}
	page.family("ocx_runs", "gauge", "Open runs, by state.")
	for _, state := range []string{"waiting", "running", "silent", "restarting", "paused"} {
		page.sample(states[state], "state", state)
	}
	page.family("ocx_oldest_waiting_timestamp_seconds", "gauge", "Since when the oldest run has waited for a machine; absent if none does.")
	if oldest != 0 {
		page.sample(oldest)
	}
	page.machines(placement.Machines)
	return s.measureSpending(ctx, page)
}

func (s *Server) measureSpending(ctx context.Context, page *exposition) error {
	books, err := s.record.Books(ctx)
	if err != nil {
		return err
	}
	project := books.Project()
	page.family("ocx_today_cost_usd", "gauge", "What all runs have spent on models since midnight UTC, in US dollars.")
	page.dollars(project.Spent)
	page.family("ocx_today_cap_usd", "gauge", "What they may spend today.")
	page.dollars(project.Dollars)
	return nil
}

// An exposition is a page in Prometheus's text format.
type exposition struct {
	strings.Builder
	name string // of the family being written
}

func (e *exposition) family(name, kind, help string) {
	e.name = name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

// sample adds a value, with the names and values of its labels in turn.
func (e *exposition) sample(value int64, labels ...string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(labels[i+1])+`"`)
	}
	if len(pairs) > 0 {
		fmt.Fprintf(e, "%s{%s} %d\n", e.name, strings.Join(pairs, ","), value)
	} else {
		fmt.Fprintf(e, "%s %d\n", e.name, value)
	}
}

func (e *exposition) dollars(value protocol.Dollars) {
	fmt.Fprintf(e, "%s %g\n", e.name, float64(value))
}

func (e *exposition) machines(machines []pool.Machine) {
	each := func(name, help string, samples func(m pool.Machine, add func(int64, ...string))) {
		e.family("ocx_machine_"+name, "gauge", help)
		for _, m := range machines {
			samples(m, func(value int64, more ...string) {
				e.sample(value, append([]string{"node", m.Login, "machine", m.Name, "clone", m.Clone}, more...)...)
			})
		}
	}
	type adder = func(int64, ...string)
	each("info", "Its release, and whether it is ready, draining, low on disk or quiet.",
		func(m pool.Machine, add adder) { add(1, "release", m.Release, "state", m.Standing()) })
	each("seen_timestamp_seconds", "Its last sign of life.", func(m pool.Machine, add adder) { add(m.Seen.Unix()) })
	each("slots", "How many runs may be busy at once.", func(m pool.Machine, add adder) { add(int64(m.Slots)) })
	each("busy_slots", "How many are.", func(m pool.Machine, add adder) { add(int64(m.Busy)) })
	each("disk_free_bytes", "Free space.", func(m pool.Machine, add adder) { add(m.Disk.Free) })
	for _, side := range []struct {
		name, help string
		of         func(protocol.Use) int64
	}{
		{"disk_used_bytes", "What it keeps, by kind.", func(u protocol.Use) int64 { return u.Used }},
		{"disk_cap_bytes", "What it may keep, by kind.", func(u protocol.Use) int64 { return u.Cap }},
	} {
		each(side.name, side.help, func(m pool.Machine, add adder) {
			add(side.of(m.Disk.Logs), "kind", "logs")
			add(side.of(m.Disk.Caches), "kind", "caches")
			add(side.of(m.Disk.Workspaces), "kind", "kept_workspaces")
		})
	}
}
