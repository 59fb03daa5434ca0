package cli_test

import (
	"testing"

	"ocx/internal/modeltest"
)

func TestTheOwnAgent(t *testing.T) {
	serve(t)
	t.Setenv("OCX_RUN", "")
	model := modeltest.Start(t)
	model.On("Loop", modeltest.Step{Tool: "none"})
	own := "--mcp-ollama " + model.URL
	check(t,
		example{line: own + " --model create", stdin: "Hello", stdout: modeltest.Fallback},
		example{line: own + " --model m --steps 1", stdin: "Loop", status: 1, stdout: "there is no tool", stderr: "all of its 1 steps"},
		example{line: own + " --help", stdout: "--conversation FILE"},
		example{line: own, status: 2, stderr: "add --model NAME"},
		example{line: "--model m", status: 2, stderr: "no server is named"},
		example{line: "--mcp-ollama box:11434 --model m", status: 2, stderr: "no server's address"},
		example{line: own + " --model m --steps 0", status: 2, stderr: "1 or more"},
		example{line: own + " --model m --context 100", status: 2, stderr: "from 4096"},
		example{line: own + " --model m --api other", status: 2, stderr: "ollama or openai"},
	)
}
