package authority

import (
	"errors"
	"fmt"
	"strings"

	"ocx/internal/fossil/artifact"
)

// WorkingBranch says why an outside agent may not commit to a branch, if it may not.
func WorkingBranch(branch string) error {
	if branch == "" || strings.EqualFold(branch, "trunk") {
		return errors.New("an outside agent commits only to a working branch, never trunk")
	}
	return nil
}

// MayBundle says why a check-in on branch may not come in a bundle. The write door's rules hold too.
func MayBundle(a *artifact.Artifact, branch string) error {
	if err := WorkingBranch(branch); err != nil {
		return err
	}
	if tag, found := foreignTag(a, branch); found {
		return fmt.Errorf("it sets the tag %s, and a bundle's check-in may only name its own branch", tag)
	}
	for _, label := range []string{"Intent", "Expression", "Demonstrates"} {
		_, rest, _ := strings.Cut(a.Comment, "\n"+label+":")
		if line, _, _ := strings.Cut(rest, "\n"); strings.TrimSpace(line) == "" {
			return fmt.Errorf("its comment has no %s line; Intent:, Expression: and Demonstrates: each start a line after the title", label)
		}
	}
	return nil
}
