package app

import (
	"os"
	"strings"
	"testing"

	"ocx/internal/tool"
)

func TestMacOSIsPointedToTheManual(t *testing.T) {
	if err := needLinux("linux"); err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/install.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "\n## macOS\n")
	commands, where, _ := strings.Cut(tool.FixOf(needLinux("darwin")), "   # ")
	if !strings.Contains(section, commands) || !strings.Contains(where, "docs/install.md") {
		t.Errorf("%q (%s) is not what the manual says:\n%s", commands, where, section)
	}
}
