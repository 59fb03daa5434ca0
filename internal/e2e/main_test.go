// Package e2e specifies what OCX does by driving the real program, with real Fossil and bubblewrap.
package e2e

import (
	"os"
	"testing"

	"ocx/internal/ocxtest"
)

func TestMain(m *testing.M) { os.Exit(ocxtest.Main(m)) }
