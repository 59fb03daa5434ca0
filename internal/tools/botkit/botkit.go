// Package botkit holds the tools that equip and look after a fleet: rules, skills, grooming, import and health.
package botkit

import (
	"encoding/json"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const group = "Bots"

// Tools returns the package's tools, in the order in which they are listed.
func Tools() []*tool.Tool {
	return []*tool.Tool{rulesBuild, skillsAdd, skillsRemove, sourceAdd, sourceUpdate, groomTool, fleetImport, FleetHealth}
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
