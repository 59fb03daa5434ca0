// Package botkit holds the tools that equip and look after a fleet: rules, skills, grooming, import and health.
package botkit

import (
	"context"
	"encoding/json"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const group = "Bots"

// Tools returns the package's tools, in the order in which they are listed.
func Tools() []*tool.Tool {
	return []*tool.Tool{rulesBuild, skillsAdd, skillsRemove, sourceAdd, sourceUpdate, groomTool, fleetImport, FleetHealth}
}

func manages(call *tool.Call) bool { return call.Caller.Has("asM") }

// ownBot returns the bot of which the caller is a standing session, or "".
func ownBot(ctx context.Context, call *tool.Call) (string, error) {
	if call.Caller.Run == "" {
		return "", nil
	}
	run, err := record.Of(call).Run(ctx, call.Caller.Run)
	if err != nil || run.Seat.Name == "" || run.Seat.Role != "" {
		return "", err
	}
	return call.Caller.Login, nil
}

// mayEquip admits the bot itself, the manager and admins.
func mayEquip(ctx context.Context, call *tool.Call, bot string) error {
	own, err := ownBot(ctx, call)
	if err != nil || manages(call) || own != "" && own == bot {
		return err
	}
	return tool.Errorf(tool.Refused, "only the bot itself, the manager or an admin may do that").WithFix("ocx message send %s TEXT", fleet.Manager)
}

// pack turns what was read on the caller's machine into a hidden input.
func pack(v any) (string, error) {
	data, err := json.Marshal(v)
	if len(data) > tool.MaxText {
		return "", tool.Errorf(tool.Invalid, "that is more than the %s that one call carries; bring in fewer skills at once", protocol.Size(tool.MaxText))
	}
	return string(data), err
}

func unpack(packed string, into any, command string) error {
	if json.Unmarshal([]byte(packed), into) != nil {
		return tool.Errorf(tool.Invalid, "this reads files on your own machine, which the server cannot reach").WithFix("at a command line: ocx %s", command)
	}
	return nil
}
