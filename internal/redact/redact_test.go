package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

const (
	key = "sk-live-0123456789abcdef"
	odd = "p/w <é>&\"😀\" (a+b)?~~~"
	pem = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n\nshort\n-----END KEY-----\n"
)

// inPieces redacts text, written size bytes at a time.
func inPieces(t testing.TB, set *Set, text string, size int) string {
	t.Helper()
	var out strings.Builder
	w := set.Writer(&out)
	for part := range slices.Chunk([]byte(text), size) {
		if n, err := w.Write(part); n != len(part) || err != nil {
			t.Fatalf("Write = %d, %v", n, err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestForms(t *testing.T) {
	quoted := func(s string) string { data, _ := json.Marshal(s); return string(data) }
	crlf := strings.ReplaceAll(pem, "\n", "\r\n")
	for _, c := range []struct {
		name       string
		secrets    []string
		text, want string // # stands for the mark
	}{
		{"no secrets", []string{"", " \n"}, "text", "text"},
		{"plain", []string{key + "\n"}, "a " + key + key + "\nb", "a ##\nb"},
		{"false start", []string{key}, "sk-live-" + key + "sk-li", "sk-live-#sk-li"},
		{"overlapping", []string{"abcdef", "defghi"}, "<abcdefghi>", "<#>"},
		{"nested", []string{"cd", "gh", "abcdefghij"}, "abcdefghij abcdefghi", "# ab#ef#i"},
		{"overlapping itself", []string{"abab"}, "abababa", "#a"},
		{"a break ends a match", []string{"abcdef"}, "abc\ndef", "abc\ndef"},
		{"lines", []string{pem}, pem, "#\n"},
		{"lines on a terminal", []string{pem}, crlf, "#\r\n"},
		{"saved with CRLF", []string{crlf}, pem + strings.ReplaceAll(crlf, "\n", "\r\n"), "#\n#\r\r\n"},
		{"a long line alone", []string{pem}, "2: MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n4: short", "2: #\n4: short"},
		{"lines in JSON", []string{pem}, quoted(pem) + quoted(crlf), `"#\n""#\r\n"`},
		{"Go's JSON", []string{odd}, quoted(odd), `"#"`},
		{"Python's JSON", []string{odd}, `"p/w <\u00e9>&\"\ud83d\ude00\" (a+b)?~~~"`, `"#"`},
		{"JavaScript's JSON", []string{odd}, `"p/w <é>&\"😀\" (a+b)?~~~"`, `"#"`},
		{"escaped slash", []string{odd}, `"p\/w <\u00e9>&\"\ud83d\ude00\" (a+b)?~~~"`, `"#"`},
		{"URL", []string{odd}, url.PathEscape(odd) + "?" + url.QueryEscape(odd), "#?#"},
		{"URL in lower case", []string{odd}, strings.ToLower(url.QueryEscape(odd)), "#"},
		{"encodeURIComponent", []string{odd}, "p%2Fw%20%3C%C3%A9%3E%26%22%F0%9F%98%80%22%20(a%2Bb)%3F~~~", "#"},
		{"echo | base64", []string{key}, base64.StdEncoding.EncodeToString([]byte(key+"\n")) + "\n", "#\n"},
		{"printf | base64", []string{key + "x"}, base64.StdEncoding.EncodeToString([]byte(key + "x")), "#"},
	} {
		t.Run(c.name, func(t *testing.T) {
			set, want := New(c.secrets), strings.ReplaceAll(c.want, "#", Mark)
			if got := set.String(c.text); got != want {
				t.Errorf("String = %q, want %q", got, want)
			}
			if got := inPieces(t, set, c.text, 1); got != want {
				t.Errorf("byte by byte = %q, want %q", got, want)
			}
		})
	}
}

func TestBase64AnywhereInWrappedData(t *testing.T) {
	set := New([]string{odd + key})
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, wrap := range []struct {
			width int
			with  string
		}{{1000, ""}, {76, "\n"}, {64, "\r\n"}} {
			for before := range 60 {
				digits := encoding.EncodeToString([]byte(strings.Repeat("x", before) + odd + key + "after"))
				var text string
				for line := range slices.Chunk([]byte(digits), wrap.width) {
					text += string(line) + wrap.with
				}
				got := strings.Join(strings.Fields(inPieces(t, set, text, 7)), "")
				// What may stay are the digits that other bytes have a part in.
				if want := digits[:(8*before+5)/6] + Mark + digits[8*(before+len(odd+key))/6:]; got != want {
					t.Fatalf("%q became %q, want %q", text, got, want)
				}
			}
		}
	}
}

func TestHoldsBackOnlyAPossibleMatch(t *testing.T) {
	var out strings.Builder
	w := New([]string{key}).Writer(&out)
	for _, step := range [][2]string{
		{"running tests", "running test"},
		{"\n", "s\n"},
		{"key: sk-live", "key: "},
		{strings.TrimPrefix(key, "sk-live"), Mark},
	} {
		out.Reset()
		if _, _ = io.WriteString(w, step[0]); out.String() != step[1] {
			t.Errorf("writing %q gave %q, want %q", step[0], out.String(), step[1])
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, filler := range []string{"\n", "a", "a\n", "-----BEGIN KEY-----\r"} {
		w := New([]string{pem, "aaaa"}).Writer(io.Discard).(*stream)
		_, _ = io.WriteString(w, "-----BEGIN KEY-----"+strings.Repeat(filler, 1<<20/len(filler)))
		if held := len(w.text) + len(w.breaks) + len(w.matches); held > len(pem) || cap(w.text) > 4*piece {
			t.Errorf("after a flood of %q it holds %d things, with room for %d bytes", filler, held, cap(w.text))
		}
	}
}

func TestWriteError(t *testing.T) {
	r, broken := io.Pipe()
	r.Close()
	if _, err := io.WriteString(New([]string{key}).Writer(broken), "text."); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Write gave %v", err)
	}
}

func FuzzStream(f *testing.F) {
	f.Add(key, pem, "before ", "\r\n", uint8(3))
	f.Add("abab", "bab\nab", "ab", "a\n\n\n\nb", uint8(0))
	f.Add(odd, "\xff\x00", "0123456789abcdef0123p\n", "", uint8(16))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, a, b, before, between string, size uint8) {
		set := New([]string{a, b})
		text := before + a + between + b + before + a[:len(a)/2] + between + a
		whole := set.String(text)
		if split := inPieces(t, set, text, int(size)+1); split != whole {
			t.Fatalf("in pieces %q, but whole %q", split, whole)
		}
		for kept := range strings.SplitSeq(whole, Mark) {
			for _, secret := range []string{strings.TrimSpace(a), strings.TrimSpace(b)} {
				if secret != "" && strings.Contains(kept, secret) {
					t.Fatalf("%q survives in %q", secret, whole)
				}
			}
		}
	}))
}

func BenchmarkWriter(b *testing.B) {
	text := []byte(strings.Repeat("ok  \texample.org/some/package\t0.123s\tcoverage: 81.5% of statements\n", 1<<14))
	w := New([]string{key, odd, pem}).Writer(io.Discard)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = w.Write(text)
	}
}
