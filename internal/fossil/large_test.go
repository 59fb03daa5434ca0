package fossil_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
)

func largeBlob(fill string) fossil.Blob {
	content := bytes.Repeat([]byte(fill), fossil.LargeFile+1)
	return fossil.Blob{Hash: artifact.Hash(content), Content: content}
}

func TestALargeFileIsStoredAsFossilWould(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	fossiltest.AddUser(t, repo, "ann", "i")
	announced, shunned := largeBlob("a"), largeBlob("s")
	exchange(t, repo, "ann", "push", xfer.Card{Name: "igot", Args: []string{announced.Hash}})
	same(t, must(repo.Phantoms(ctx)), []string{announced.Hash})
	sql(t, repo, "INSERT INTO shun(uuid) VALUES ('"+shunned.Hash+"')")

	same(t, must(repo.StoreLargeFile(ctx, "ann", announced)), true)
	same(t, must(repo.StoreLargeFile(ctx, "ann", shunned)), false)
	same(t, len(must(repo.Phantoms(ctx))), 0)
	same(t, must(repo.Arrival(ctx, announced.Hash)).Sender, "ann")
	same(t, bytes.Equal(must(repo.Content(ctx, announced.Hash)), announced.Content), true)
	if out := fossiltest.NewDir(t).Run("test-integrity", "-R", repo.Path); !strings.Contains(out, " 0 errors") {
		t.Error(out)
	}
	failsWith(t, errOf(repo.StoreLargeFile(ctx, "ann", fossil.Blob{Hash: shunned.Hash, Content: announced.Content})), "does not match")
}

func TestOnlyASignedPushStoresALargeFile(t *testing.T) {
	t.Parallel()
	repo, file := fossiltest.New(t), largeBlob("a")
	fossiltest.AddUser(t, repo, "ann", "i")
	fossiltest.AddUser(t, repo, "reader1", "o")
	code := repo.ProjectCode()
	signed := func(login, password string, card xfer.Card) []byte {
		return xfer.Sign(login, xfer.Secret(code, login, password), xfer.Encode([]xfer.Card{{Name: "push", Args: []string{code, code}}, card}))
	}
	send := func(request []byte, maxFile int64) string {
		r := httptest.NewRequest(http.MethodPost, "/xfer", bytes.NewReader(xfer.Compress(request)))
		r.Header.Set("Content-Type", xfer.TypeCompressed)
		w := httptest.NewRecorder()
		repo.Handler(fossil.WebOptions{MaxFile: maxFile, OverMaxFile: "over"}).ServeHTTP(w, r)
		return w.Body.String()
	}
	card := xfer.File(file.Hash, file.Content)
	good := signed("ann", fossiltest.Password("ann"), card)
	for name, request := range map[string][]byte{
		"a wrong password":      signed("ann", "wrong", card),
		"no right to push":      signed("reader1", fossiltest.Password("reader1"), card),
		"changed after signing": bytes.Replace(good, []byte("\npush "), []byte("\n# more\npush "), 1),
	} {
		send(request, 0)
		if must(repo.Has(t.Context(), file.Hash)) {
			t.Fatalf("with %s, the file was stored", name)
		}
	}
	same(t, send(good, fossil.LargeFile), "error over\n")
	same(t, must(repo.Has(t.Context(), file.Hash)), false)

	send(good, 0)
	// Fossil's own receipts have a nonce.
	stored := sql(t, repo, "SELECT count(*) FROM blob JOIN rcvfrom USING (rcvid) WHERE nonce IS NULL AND size = "+strconv.Itoa(len(file.Content)))
	same(t, stored[:1], "1")
	same(t, must(repo.Arrival(t.Context(), file.Hash)).Sender, "ann")
}
