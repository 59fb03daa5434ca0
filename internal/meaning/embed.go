package meaning

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"ocx/internal/tool"
)

// probe is embedded with every request. Changing it empties every index.
const probe = "The quick brown fox jumps over 13 lazy dogs."

const (
	embedWait = 5 * time.Minute // for a batch on a processor, or a model that has yet to be loaded
	maxAnswer = 16 << 20        // a batch of the widest vectors is a tenth of it
)

// errRefused marks a failure that one of the texts may have caused. Ollama fails a whole batch for one.
var errRefused = errors.New("would not embed")

// Check returns why the model cannot be used now, if it cannot.
func (m Model) Check(ctx context.Context) error {
	var shown struct {
		Capabilities []string `json:"capabilities"`
	}
	if err := m.post(ctx, "/api/show", map[string]any{"model": m.Name}, &shown); err != nil {
		return err
	}
	// Ollama gives vectors for some models that were only trained to chat. They are of little use.
	if len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, "embedding") {
		return fmt.Errorf("%s is not an embedding model; name one that is, such as embeddinggemma", m.Name)
	}
	_, _, err := m.embed(ctx, nil)
	return err
}

// embed returns the vectors of the probe and of each text. Ollama cuts a text that is longer than the
// model's context.
func (m Model) embed(ctx context.Context, texts []string) (ofProbe vector, vectors []vector, err error) {
	input := append([]string{probe}, texts...)
	var answer struct {
		Embeddings [][]float64 `json:"embeddings"`
	}
	if err := m.post(ctx, "/api/embed", map[string]any{"model": m.Name, "input": input, "truncate": true}, &answer); err != nil {
		return nil, nil, err
	}
	for _, e := range answer.Embeddings {
		vectors = append(vectors, newVector(e))
	}
	// Only a vector with no direction is unlike itself.
	if len(vectors) != len(input) || !vectors[0].same(vectors[0]) || slices.ContainsFunc(vectors, func(v vector) bool { return len(v) != len(vectors[0]) }) {
		return nil, nil, fmt.Errorf("the Ollama at %s did not answer with an embedding for each text", m.URL)
	}
	return vectors[0], vectors[1:], nil
}

func (m Model) post(ctx context.Context, path string, question map[string]any, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	// The project's text goes to the address that an admin gave, and is not sent on from there.
	client := http.Client{Timeout: embedWait, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from Ollama at %s: %w", m.URL, errors.Unwrap(err))
	}
	defer response.Body.Close()
	decoder, code := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)), response.StatusCode
	if code == http.StatusOK {
		if err := decoder.Decode(answer); err != nil {
			return fmt.Errorf("cannot read the answer of %s: %w", request.URL, err)
		}
		return nil
	}
	var failure struct {
		Error string `json:"error"`
	}
	_ = decoder.Decode(&failure) // What is not Ollama's own has only its status to go by.
	switch said := tool.Clip(failure.Error, 300); {
	case said != "" && code == http.StatusNotFound:
		return fmt.Errorf("the Ollama at %s has no model %s; fetch it there with: ollama pull %s", m.URL, m.Name, tool.Quote(m.Name))
	case said != "" && (code == http.StatusBadRequest || code == http.StatusInternalServerError):
		return fmt.Errorf("%s %w: %s", m.Name, errRefused, said)
	default:
		return fmt.Errorf("%s answered %d: %s", request.URL, code, cmp.Or(said, http.StatusText(code)))
	}
}
