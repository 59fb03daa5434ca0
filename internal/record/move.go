package record

import (
	"context"
	"errors"
	"fmt"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
)

// Unbind frees a run from its machine, which an admin says has gone for good, and returns the run as it then stands.
//
// A session, a build and a run that was waiting anyway go on, on any machine of their login. Any other
// run may have done part of its work, so it stays paused until a person resumes it. A run that was sent
// to that machine alone is ended. If the machine does come back, it finds its attempt ended, and ends the program.
func (r *Record) Unbind(ctx context.Context, admin authority.Sender, run Run) (Run, error) {
	_, sent, err := r.Message(ctx, run.Hash)
	if err != nil {
		return run, err
	}
	before := run.State
	gone := fmt.Sprintf("%s said that its machine, %s, has gone for good.", admin.Login, protocol.Short(before.Clone))
	ended := protocol.Ended{Outcome: protocol.Lost, Why: gone, MachineGone: true}
	switch {
	case sent.Clone == before.Clone:
		why := fmt.Sprintf("%s It was sent to that machine alone.\nTo send it to another: ocx rerun %s", gone, protocol.Short(run.Hash))
		ended = protocol.Ended{Outcome: protocol.Stopped, By: admin.Login, Why: why}
	case before.Phase == protocol.Paused && !before.Lost:
		ended.Outcome = protocol.Suspended
	}
	if _, err := r.End(ctx, run, ended, protocol.Output{}); err != nil {
		return run, err
	}
	run, err = r.SettleRun(ctx, run.Hash)
	if err != nil {
		return run, err
	}
	safeToRepeat := run.Session || run.Verdict || before.Claimable()
	if !run.State.Lost || !safeToRepeat {
		return run, nil
	}
	resume := protocol.Message{Re: run.Hash, Resume: &struct{}{}}.Text("Resume run " + run.Hash + ", on another machine.")
	if err := r.Write(ctx, admin, r.NewReply(admin, run.Place, run.Hash, resume)); err != nil {
		return run, err
	}
	return r.SettleRun(ctx, run.Hash)
}

// ownWork returns the newest check-in that a run has sent, unless trunk has it. A workspace that has to
// be made again starts there.
func (r *Record) ownWork(ctx context.Context, run Run) (protocol.OwnWork, error) {
	if run.State.Attempt == 0 {
		return protocol.OwnWork{}, nil
	}
	sent, err := r.CheckinsOf(ctx, run.Hash)
	if err != nil || len(sent) == 0 {
		return protocol.OwnWork{}, err
	}
	var hashes []string
	branches := map[string]string{}
	for _, c := range sent {
		hashes = append(hashes, c.Hash)
		branches[c.Hash] = c.Branch
	}
	tip, err := r.Repo.Last(ctx, hashes)
	if err != nil {
		return protocol.OwnWork{}, err
	}
	trunk, err := r.Repo.Checkin(ctx, fossil.Trunk)
	if errors.Is(err, fossil.ErrNotFound) {
		return protocol.OwnWork{Checkin: tip, Branch: branches[tip]}, nil
	} else if err != nil {
		return protocol.OwnWork{}, err
	}
	landing, err := r.Repo.Entry(ctx, trunk, tip)
	if err != nil || landing != "" {
		return protocol.OwnWork{}, err
	}
	return protocol.OwnWork{Checkin: tip, Branch: branches[tip]}, nil
}
