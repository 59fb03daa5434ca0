package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/client"
	"ocx/internal/daemon"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
	"ocx/internal/tools/upkeep"
	"ocx/internal/version"
)

var healthTool = tool.Define(tool.Spec{
	Name: "health", Group: group, Where: tool.Host,
	Doc: "Check that this machine can serve a project and sandbox its runs, and ask the server, if there is one, about its letters and nodes. Each finding says how to mend it.",
}, health)

type healthResult struct {
	Findings []upkeep.Finding `json:"findings" doc:"if there are any, the exit status is 1"`
}

func health(ctx context.Context, call *tool.Call, _ struct{}) (healthResult, error) {
	dir, result := root.Dir(call.Root), healthResult{Findings: []upkeep.Finding{}}
	_, homeErr := loadHome(dir)
	for _, err := range slices.Concat(daemon.Check(ctx, dir), []error{fossil.CheckVersion(ctx), homeErr}, refusals(dir), askFleet(ctx, call)) {
		if err != nil {
			result.Findings = append(result.Findings, upkeep.Finding{What: err.Error(), Fix: tool.FixOf(err)})
		}
	}
	result.Findings = append(result.Findings, askServer(ctx, call)...)
	// The server tells of a full disk too, if it can be asked and has heard of it.
	toldOf := slices.ContainsFunc(result.Findings, func(f upkeep.Finding) bool { return strings.Contains(f.What, "disk is full") })
	if dir.Full() && !toldOf {
		disk := protocol.Disk{Free: dir.Free(), FewInodes: dir.FewInodes()}
		result.Findings = append(result.Findings, upkeep.FullDisk("this machine's", disk, "here"))
	}
	return result, nil
}

// serverPatience bounds the wait for a server that takes the call and says nothing.
const serverPatience = 15 * time.Second

func askServer(ctx context.Context, call *tool.Call) []upkeep.Finding {
	server, err := call.Remote()
	if errors.Is(err, client.ErrNoServer) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	var report upkeep.Report
	if err == nil {
		err = server.Call(ctx, upkeep.Checkup.Name, nil, &report)
	}
	if err != nil {
		return []upkeep.Finding{{What: "cannot ask the server: " + err.Error(), Fix: tool.FixOf(err)}}
	}
	if skew := time.Since(report.Time).Abs(); skew > time.Minute {
		report.Findings = append(report.Findings, upkeep.Finding{
			What: fmt.Sprintf("this machine's clock and the server's are %s apart, and Fossil dates a check-in by the machine that makes it", skew.Round(time.Second)),
			Fix:  "on the one that is wrong: timedatectl set-ntp true",
		})
	}
	if own := version.String(); report.Release != own {
		fix, dir := "install the same release on both, and restart: ocx serve", root.Dir(call.Root)
		if state, _ := release.Of(dir).State(); state.Current == report.Release { // An error is among the refusals.
			fix = "export PATH=" + tool.Quote(filepath.Join(dir.Releases(), "current")) + `:"$PATH"`
		}
		return append(report.Findings, upkeep.Finding{What: fmt.Sprintf("this ocx is release %s, and the server runs %s", own, report.Release), Fix: fix})
	}
	return report.Findings
}

func (r healthResult) Failed() bool { return len(r.Findings) > 0 }

func (r healthResult) Show(p *tool.Page) {
	if !r.Failed() {
		p.Good("This machine can serve a project and sandbox its runs.")
		return
	}
	upkeep.Report{Findings: r.Findings}.Show(p)
}
