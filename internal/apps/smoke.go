package apps

import (
	"bytes"
	"context"
	"path/filepath"

	"ocx/internal/release"
	"ocx/internal/tool"
)

// Smoke fails unless the release in folder shows signs of life. A program, given no arguments and an
// empty environment, must write "usage: NAME" to either stream, however it exits. Docs must have a front page.
func Smoke(ctx context.Context, folder, program string) error {
	file := filepath.Join(folder, program)
	if program != release.OCX && isDocs(file) {
		if _, _, err := readDoc(file, ""); err != nil {
			return tool.Errorf(tool.Invalid, "%s cannot be served: %w", program, err)
		}
		return nil
	}
	box, err := openBox(ctx, folder)
	if err != nil {
		return err
	}
	o, err := execute(ctx, box, program, nil, nil)
	if err != nil {
		return tool.Errorf(tool.Invalid, "%s failed its smoke test: %w", program, err)
	}
	if usage := []byte("usage: " + program); !bytes.Contains(o.stdout, usage) && !bytes.Contains(o.stderr, usage) {
		return tool.Errorf(tool.Invalid, "%s failed its smoke test: it wrote %.200q and %.200q", program, o.stdout, o.stderr).
			WithFix("make it write %q when it has no arguments and no environment", usage)
	}
	return nil
}
