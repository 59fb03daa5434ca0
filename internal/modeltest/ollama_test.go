//go:build ollama

package modeltest

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ocx/internal/ocxtest"
)

func TestAnEmbedderCountsItsWords(t *testing.T) {
	o := StartOllama(t)
	o.AddEmbedder("pets", "cat", "dog")
	request := encode(object{"model": "pets", "input": "A dog, a cat, a dog and a dog met a cat, a cat and a cat there."})
	response, err := http.Post(o.URL+"/api/embed", "application/json", strings.NewReader(request))
	ocxtest.Must(t, err)
	defer response.Body.Close()
	var got struct{ Embeddings [1][3]float64 }
	ocxtest.Must(t, json.NewDecoder(response.Body).Decode(&got))
	if diff := cmp.Diff([3]float64{0, 4.0 / 5, 3.0 / 5}, got.Embeddings[0], cmpopts.EquateApprox(0, 0.01)); diff != "" {
		t.Errorf("the vector begins (-want +got):\n%s", diff)
	}
}
