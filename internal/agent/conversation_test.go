package agent

import (
	"strings"
	"testing"
	"unicode/utf8"

	"ocx/internal/chat"
)

func TestShortening(t *testing.T) {
	long := strings.Repeat("é", 2500)
	var whole conversation
	step := func(name, arguments string) {
		whole.add(chat.Message{Role: chat.Assistant, Text: name, Calls: []chat.Call{{Name: name, Arguments: arguments}}})
		whole.add(chat.Message{Role: chat.Result, Text: name + long})
	}
	whole.begin("T" + long)
	step("a", "")
	whole.add(chat.Message{Role: chat.Assistant, Text: "b"})
	whole.begin("U" + long)
	step("c", "")
	step("d", long)

	// Each message is shown by its first letter, with a dash if it has been cut.
	for _, c := range []struct {
		less int
		want string
	}{
		{0, "T a a b U c c d d"},
		{1, "T a a- b U c c d d"},
		{6000, "T a a- b U c c- d d"},
		{9500, "T b U c c- d d"},
		{10000, "T U d d"},
		{12000, "T U d- d"},
		{1e6, "T U d- d-"},
	} {
		talk, room := whole.clone(), size(whole.Messages)-c.less
		talk.shorten(room)
		var got []string
		for _, m := range talk.Messages {
			if got = append(got, m.Text[:1]); strings.Contains(m.Text, voice) || m.Calls != nil && strings.Contains(m.Calls[0].Arguments, voice) {
				got[len(got)-1] += "-"
			}
			if !utf8.ValidString(m.Text) {
				t.Errorf("a cut broke a letter: %q", m.Text)
			}
		}
		if strings.Join(got, " ") != c.want || talk.Messages[talk.task].Text != "U"+long || room > 0 && size(talk.Messages) > room {
			t.Errorf("with %d bytes less: %s, of %d bytes in %d; want %s", c.less, got, size(talk.Messages), room, c.want)
		}
		if owned, dropped := strings.Contains(talk.shown()[0].Text, "left out"), len(got) < len(whole.Messages); owned != dropped {
			t.Errorf("with %d bytes less, dropped is %v, but owning up to it is %v", c.less, dropped, owned)
		}
	}
}
