package host

import (
	"context"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

// storedLogs returns what the server keeps of the output of a run that is not running.
func storedLogs(ctx context.Context, call *tool.Call, s status) (logsResult, error) {
	result := logsResult{Run: s.Run, Stdout: s.Output.Stdout, Stderr: s.Output.Stderr}
	if !s.Log {
		return result, nil
	}
	server, err := call.Remote()
	if err != nil {
		return result, err
	}
	result.Stored = true
	result.Stdout, err = storedStream(ctx, server, s.Run, protocol.Stdout)
	if err != nil {
		return result, err
	}
	result.Stderr, err = storedStream(ctx, server, s.Run, protocol.Stderr)
	return result, err
}

func storedStream(ctx context.Context, server tool.Remote, run, stream string) (string, error) {
	var text strings.Builder
	for from := 0; from <= protocol.MaxLog; {
		var piece runs.Piece
		if err := server.Call(ctx, "output", map[string]any{"run": run, "stream": stream, "from": from, "bytes": runs.MaxPiece}, &piece); err != nil {
			return "", err
		}
		text.WriteString(piece.Text)
		if piece.Next <= from {
			break
		}
		from = piece.Next
	}
	return text.String(), nil
}
