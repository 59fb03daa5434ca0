// Package meaningtest is a scripted Ollama that answers /api/embed and /api/show on loopback.
//
// Its model counts words, so two texts are near just as far as they share some. The first few hundred
// words get a dimension each, and later ones share those. A pair of [Synonyms] has one to itself.
package meaningtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
)

const (
	// Model is the name of one model. Any other name that begins so is a model with other weights.
	Model = "counter"
	// Poison is a word for which the model fails a whole request.
	Poison = "poison"
	// Synonyms are pairs of words that mean the same.
	Synonyms = "car automobile boat ship"

	dimensions = 512
)

// Ollama is the server. It is safe for concurrent use.
type Ollama struct {
	URL string

	mu      sync.Mutex     // guards the fields below
	words   map[string]int // the dimension of each, by model
	weights string
	inputs  []string
	instead http.HandlerFunc
}

// New starts a server that ends with the test.
func New(t testing.TB) *Ollama {
	o := &Ollama{words: map[string]int{}}
	server := httptest.NewServer(o)
	t.Cleanup(server.Close)
	o.URL = server.URL
	return o
}

// Instead has a handler answer in the model's place, until it is given nil.
func (o *Ollama) Instead(h http.HandlerFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.instead = h
}

// Down drops a connection, for [Ollama.Instead].
func Down(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Retrain gives every model other weights under the same name.
func (o *Ollama) Retrain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.weights += "'"
}

// Inputs returns the texts that have been embedded since the last call.
func (o *Ollama) Inputs() (inputs []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	inputs, o.inputs = o.inputs, nil
	return inputs
}

func (o *Ollama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	instead := o.instead
	o.mu.Unlock()
	if instead != nil {
		instead(w, r)
		return
	}
	var request struct {
		Model string
		Input []string
	}
	answer := func(status int, key string, value any) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]any{key: value}) // The client will say what it missed.
	}
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case r.Method != http.MethodPost || r.URL.Path != "/api/embed" && r.URL.Path != "/api/show":
		http.NotFound(w, r)
	case err != nil:
		answer(http.StatusBadRequest, "error", err.Error())
	case !strings.HasPrefix(request.Model, Model):
		answer(http.StatusNotFound, "error", "no such model")
	case r.URL.Path == "/api/show":
		answer(http.StatusOK, "capabilities", []string{"embedding"})
	case strings.Contains(strings.Join(request.Input, " "), Poison):
		answer(http.StatusBadRequest, "error", "the embedding is not a number")
	default:
		answer(http.StatusOK, "embeddings", o.embed(request.Model, request.Input))
	}
}

func (o *Ollama) embed(model string, texts []string) (embeddings [][]int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.inputs = append(o.inputs, texts...)
	synonyms := strings.Fields(Synonyms)
	for _, text := range texts {
		counts := make([]int, dimensions)
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
			if i := slices.Index(synonyms, word); i >= 0 {
				counts[i/2]++
				continue
			}
			key := model + o.weights + " " + word
			if _, known := o.words[key]; !known {
				o.words[key] = len(synonyms) + len(o.words)%(dimensions-len(synonyms))
			}
			counts[o.words[key]]++
		}
		embeddings = append(embeddings, counts)
	}
	return embeddings
}
