package app

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ocx/internal/fleet/shipped"
	"ocx/internal/tool"
)

func TestShippedRulesAndSkillsNameRealCommands(t *testing.T) {
	texts, checked := shipped.Rules(), 0
	maps.Copy(texts, shipped.Skills())
	for name, text := range texts {
		for _, command := range regexp.MustCompile("ocx [^`\n]+").FindAllString(text, -1) {
			checked++
			words := append(strings.Fields(command), "")
			found := tool.Lookup(Tools(), words[1]+"_"+words[2])
			if found == nil {
				found = tool.Lookup(Tools(), words[1])
			}
			if found == nil {
				t.Errorf("%s: there is no tool for %q", name, command)
				continue
			}
			for _, word := range words {
				if flag, ok := strings.CutPrefix(word, "--"); ok && !slices.ContainsFunc(found.Inputs(), func(in tool.Input) bool { return in.Flag() == flag }) {
					t.Errorf("%s: %s has no %s", name, found.Name, word)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}
