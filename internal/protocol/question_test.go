package protocol_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
)

func TestQuestionsInOtherClientsShapes(t *testing.T) {
	type question = protocol.Question
	for block, want := range map[string]*question{
		`{"ocx":2,"to":"d","question":{"question":"Q","options":["a, b"," c ",""]}}`:      {Question: "Q", Options: protocol.Texts{"a, b", "c"}},
		`{"ocx":2,"to":"d","question":{"question":"Q","options":"a\r\nb","stakes":7}}`:    {Question: "Q", Options: protocol.Texts{"a", "b"}},
		`{"ocx":2,"to":"d","question":{"options":[1,true,null],"references":null}}`:       {Options: protocol.Texts{"1", "true"}},
		`{"ocx":1,"kind":"question","for":"d","question":"Q","references":"x","run":"r"}`: {Question: "Q", References: protocol.Texts{"x"}, Run: "r"},
		`{"ocx":2,"to":"d","question":"Q"}`:                                               {Question: "Q"},
		`{"ocx":2,"to":"d","question":[]}`:                                                {},
		`{"ocx":2,"re":"h","question":"h","decision":{}}`:                                 nil,
		`{"ocx":2,"question":null}`:                                                       nil,
	} {
		_, m, _ := protocol.Read("Words.\n\n```json\n" + block + "\n```")
		if diff := cmp.Diff(want, m.Question); diff != "" {
			t.Errorf("%s (-want +got):\n%s", block, diff)
		}
	}
}
