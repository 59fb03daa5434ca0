package xfer

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fuzztest"
)

const message = "# a comment\npull 1  2\r\n\nfile h 6\nigot x" + "cfile h 9 2\nab\n" +
	"uvfile a 1 h 9 4\nuvfile b 1 h 1 0\nx" + "config /user 1\ny\nerror no\\sway\n"

func TestDecode(t *testing.T) {
	want := []Card{
		{Name: "pull", Args: []string{"1", "2"}},
		File("h", []byte("igot x")),
		{"cfile", []string{"h", "9", "2"}, []byte("ab")},
		{Name: "uvfile", Args: []string{"a", "1", "h", "9", "4"}},
		{"uvfile", []string{"b", "1", "h", "1", "0"}, []byte("x")},
		{"config", []string{"/user", "1"}, []byte("y")},
		Error("no way"),
	}
	for contentType, body := range map[string][]byte{
		TypeCompressed:                Compress([]byte(message)),
		TypeDebug + "; charset=utf-8": []byte(message),
		TypeUncompressed:              []byte(message),
	} {
		got, err := Decode(body, contentType, len(message))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", contentType, err, diff)
		}
		if _, err := Decode(body, contentType, len(message)-1); err == nil {
			t.Errorf("%s: went past the limit", contentType)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	understated := Compress([]byte(strings.Repeat("\n", 200)))
	understated[3] = 10
	for _, test := range []struct{ body, contentType string }{
		{"file h 5\nab", TypeDebug},
		{"file h -1\n", TypeDebug},
		{"file h 4294967297\na", TypeDebug},
		{"file h\n", TypeDebug},
		{"uvfile a 1 h 1 x\n", TypeDebug},
		{"igot\x00 h\n", TypeDebug},
		{"pull 1 2\n", "text/html"},
		{"pull 1 2\n", TypeCompressed},
		{"ab", TypeCompressed},
		{string(understated), TypeCompressed},
	} {
		if cards, err := Decode([]byte(test.body), test.contentType, 100); err == nil {
			t.Errorf("%q as %s gave %v", test.body, test.contentType, cards)
		}
	}
}

func TestEncodeAddsNoCard(t *testing.T) {
	got := string(Encode([]Card{
		{Name: "gimme", Args: []string{"h\npush 1 2"}},
		{"file", []string{"h", "0"}, []byte("igot x\n")},
		{"igot", []string{"h"}, []byte("push 1 2\n")},
	}))
	if want := "gimme h\\npush\\s1\\s2\nfile h 7\nigot x\nigot h\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestText(t *testing.T) {
	const text = "two words\nand a \\s"
	if got := Error(text).Text(); got != text || (Card{}).Text() != "" {
		t.Errorf("got %q", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(message), false)
	f.Add(Compress([]byte(message)), true)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, body []byte, compressed bool) {
		contentType := TypeDebug
		if compressed {
			contentType = TypeCompressed
		}
		cards, err := Decode(body, contentType, 1<<16)
		if err != nil {
			return
		}
		encoded := Encode(cards)
		again, err := Decode(encoded, TypeDebug, len(encoded))
		if err != nil || len(again) != len(cards) || string(Encode(again)) != string(encoded) {
			t.Errorf("%v became %v, %v", cards, again, err)
		}
	}))
}

func TestDecodeBoundsItsWords(t *testing.T) {
	body := []byte("igot" + strings.Repeat(" a", maxWords))
	if _, err := Decode(body, TypeDebug, len(body)); err == nil || !strings.Contains(err.Error(), "words") {
		t.Errorf("a flood of words gave %v", err)
	}
}

func TestInflateStartsAfreshAfterAFailure(t *testing.T) {
	text := strings.Repeat("A line that shrinks far more than most.\n", 1000)
	packed := Compress([]byte(text))
	wrongSum := slices.Clone(packed)
	wrongSum[len(packed)-1]++
	for _, broken := range [][]byte{packed[:5], packed[:len(packed)/2], wrongSum} {
		if _, err := Inflate(broken, len(text)); err == nil {
			t.Errorf("%x inflated", broken)
		}
		if got, err := Inflate(packed, len(text)); err != nil || string(got) != text {
			t.Errorf("after %x, got %.50q: %v", broken, got, err)
		}
	}
}
