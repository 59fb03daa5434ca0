package meaning

import (
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"ocx/internal/meaning/meaningtest"
)

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestABadAnswerIsNamed(t *testing.T) {
	ollama := meaningtest.New(t)
	for _, c := range []struct {
		answer http.HandlerFunc
		want   string
	}{
		{nil, "ollama pull absent"},
		{meaningtest.Down, "no answer from Ollama at " + ollama.URL},
		{http.NotFound, "/api/embed answered 404"},
		{answer(http.StatusTemporaryRedirect, ""), "answered 307"},
		{answer(http.StatusServiceUnavailable, `{"error":"server busy"}`), "answered 503: server busy"},
		{answer(http.StatusBadRequest, `{"error":"for chat only"}`), "absent would not embed: for chat only"},
		{answer(http.StatusOK, `<html>`), "cannot read the answer"},
		{answer(http.StatusOK, `{"embeddings":[[1,2],[3`), "cannot read the answer"},
		{answer(http.StatusOK, `{"embeddings":[[1,2]]}`), "an embedding for each text"},
		{answer(http.StatusOK, `{"embeddings":[[1,2],[3]]}`), "an embedding for each text"},
		{answer(http.StatusOK, `{"embeddings":[[0,0],[0,0]]}`), "an embedding for each text"},
	} {
		ollama.Instead(c.answer)
		if _, _, err := (Model{"absent", ollama.URL}).embed(t.Context(), []string{"text"}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAModelForChatIsRefused(t *testing.T) {
	ollama := meaningtest.New(t)
	ollama.Instead(answer(http.StatusOK, `{"capabilities":["completion"],"embeddings":[[1]]}`))
	if err := (Model{"talker", ollama.URL}).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "not an embedding model") {
		t.Errorf("got %v", err)
	}
}

func TestAVectorKeepsItsCosines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		a, b, share := make([]float64, 384), make([]float64, 384), random.NormFloat64()
		var ab, aa, bb float64
		for i := range a {
			a[i] = random.NormFloat64()
			b[i] = share*a[i] + random.NormFloat64()
			ab, aa, bb = ab+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
		}
		if got, want := newVector(a).cosine(newVector(b)), ab/math.Sqrt(aa*bb); math.Abs(got-want) > 0.002 {
			t.Errorf("the cosine %f became %f", want, got)
		}
	}
}

func TestCutLosesNothing(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for _, unit := range []string{"word ", "A sentence. ", "line\n", "one\ntwo\n\n\n", "語", "x", " \n"} {
		text, all := strings.Repeat(unit, 1500), ""
		lines := strings.Split(text, "\n")
		for _, p := range cut("", text) {
			first, _, _ := strings.Cut(p.text, "\n")
			if all += p.text; len(p.text) > pieceSize || p.text == "" || !utf8.ValidString(p.text) || !strings.Contains(lines[p.line-1], first) {
				t.Errorf("%q gave the piece %q at line %d", unit, p.text, p.line)
			}
		}
		if squeeze(all) != squeeze(text) {
			t.Errorf("the pieces of %q are not its text", unit)
		}
	}
	if n := len(cut("", strings.Repeat("\xff ", maxFile/2))); n != maxPieces {
		t.Errorf("a long text has %d pieces", n)
	}
}
