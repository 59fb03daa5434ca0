package fossil_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
)

func TestInitAndOpen(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "a ?#%41 b")
	path := filepath.Join(dir, "new.fossil")
	check(t, fossil.Init(ctx, path, "ann"))
	fails(t, fossil.Init(ctx, path, "bob"), fossil.ErrExists)
	same(t, len(must(os.ReadDir(dir))), 1)
	repo := fossiltest.Open(t, path)
	same(t, must(repo.User(ctx, "ann")).Own, "s")
	same(t, len(must(repo.Files(ctx, must(repo.Checkin(ctx, "trunk"))))), 0)
	same(t, must(repo.Config(ctx, "project-code")), repo.ProjectCode())
	same(t, must(repo.Config(ctx, "unset")), "")

	// A push starts no background process, which would take a lease.
	check(t, repo.Push(ctx, "ann", [][]byte{post("Hello.")}))
	same(t, must(repo.Config(ctx, "backoffice")), "")

	other := filepath.Join(dir, "other")
	fails(t, errOf(fossil.Open(other)), os.ErrNotExist)
	for _, content := range []string{"", strings.Repeat("text\n", 1000)} {
		check(t, os.WriteFile(other, []byte(content), 0o600))
		failsWith(t, errOf(fossil.Open(other)), "not a Fossil repository")
	}
}

func TestReadingUndoesAWriteThatWasCutOff(t *testing.T) {
	t.Parallel()
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "cut.fossil")
	check(t, fossil.Init(ctx, path, "ann"))
	repo := fossiltest.Open(t, path)
	cutOff := func() {
		// The small cache makes the change reach the file. The shell's parent is Fossil.
		_, _ = fossiltest.NewDir(t).Try("sql", "-R", path, `PRAGMA cache_size = 1; BEGIN;
			INSERT INTO config(name, value) VALUES ('half', 'done'), ('filler', randomblob(1000000))`, ".system kill -KILL $PPID")
		if must(os.Stat(path+"-journal")).Size() == 0 {
			t.Fatal("Fossil left no journal")
		}
	}
	cutOff()
	same(t, must(repo.Config(ctx, "half")), "")
	cutOff()
	same(t, must(fossiltest.Open(t, path).Config(ctx, "half")), "")
}

// Only an ordinary user is bound by the file's mode.
func TestOpenAFileThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "fixed.fossil")
	check(t, fossil.Init(t.Context(), path, "ann"))
	check(t, os.Chmod(path, 0o400))
	same(t, must(fossiltest.Open(t, path).User(t.Context(), "ann")).Own, "s")
}

func TestProgram(t *testing.T) {
	t.Setenv("GATEWAY_INTERFACE", "CGI/1.1")
	check(t, fossil.CheckVersion(t.Context()))
	t.Setenv("PATH", t.TempDir())
	failsWith(t, fossil.CheckVersion(t.Context()), "install Fossil")
}

func TestTune(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	const rows = "SELECT CAST(stat AS INTEGER) FROM sqlite_stat1 WHERE idx = 'fx_blob_rcvid'"
	same(t, sql(t, repo, "PRAGMA journal_mode"), "wal")
	check(t, repo.Push(ctx, fossiltest.Admin, [][]byte{{1}, {2}, {3}}))
	check(t, repo.Tune(ctx))
	same(t, sql(t, repo, rows), "4")
	push(t, repo, []byte{4})
	check(t, repo.Tune(ctx))
	same(t, sql(t, repo, rows), "4")
}

func TestContentFollowsDeltas(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	dir := fossiltest.Checkout(t, repo)
	versions := []string{strings.Repeat("A line that stays.\n", 100)}
	for i := range 3 {
		versions = append(versions, fmt.Sprintln(versions[i], i))
	}
	for _, text := range versions {
		dir.Commit(map[string]string{"file": text})
	}
	if sql(t, repo, "SELECT count(*) FROM delta a JOIN delta b ON a.srcid = b.rid") == "0" {
		t.Fatal("Fossil made no chain of deltas")
	}
	for _, text := range versions {
		hash := artifact.Hash([]byte(text))
		same(t, string(must(repo.Content(ctx, hash))), text)
		same(t, must(repo.Resolve(ctx, strings.ToUpper(hash[:12]))), hash)
		same(t, must(repo.Listed(ctx, hash)), true)
		same(t, must(repo.Arrival(ctx, hash)).Incomplete, false)
	}
	same(t, must(repo.Listed(ctx, push(t, repo, []byte("stray")))), false)

	var hashes, got []string
	for _, text := range append(versions, "never stored") {
		hashes = append(hashes, artifact.Hash([]byte(text)))
	}
	fails(t, repo.Contents(ctx, hashes, func(i int, content []byte) error {
		same(t, i, len(got))
		got = append(got, string(content))
		return nil
	}), fossil.ErrNotFound)
	same(t, got, versions)

	hash := push(t, repo, []byte("sound"))
	sql(t, repo, "UPDATE blob SET content = compress('rotten') WHERE uuid = '"+hash+"'")
	failsWith(t, errOf(repo.Content(ctx, hash)), "does not match")
}

func TestDeltaBeforeItsSource(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	source, target := post("One."), post("Two.")
	sourceHash, hash := artifact.Hash(source), artifact.Hash(target)
	dir := fossiltest.NewDir(t)
	dir.Write("source", string(source))
	dir.Write("target", string(target))
	delta := dir.Run("test-delta-create", "source", "target", "-")
	before := must(repo.LastReceipt(ctx))
	exchange(t, repo, fossiltest.Admin, "push", xfer.Card{Name: "file", Args: []string{hash, sourceHash, "0"}, Payload: []byte(delta)})

	got, _, err := repo.Arrivals(ctx, before)
	if err != nil || len(got) != 1 || got[0].Hash != hash || !got[0].Incomplete {
		t.Fatalf("got %+v, %v", got, err)
	}
	same(t, must(repo.Phantoms(ctx)), []string{sourceHash})
	fails(t, errOf(repo.Arrival(ctx, sourceHash)), fossil.ErrNotFound)
	for _, missing := range []string{hash, sourceHash, artifact.Hash(nil)} {
		fails(t, errOf(repo.Content(ctx, missing)), fossil.ErrNotFound)
		fails(t, errOf(repo.Resolve(ctx, missing)), fossil.ErrNotFound)
		same(t, must(repo.Has(ctx, missing)), false)
	}

	push(t, repo, source)
	got[0].Incomplete, got[0].Event = false, "f"
	same(t, must(repo.Arrival(ctx, hash)), got[0])
	same(t, must(repo.Content(ctx, hash)), target)
	same(t, len(must(repo.Phantoms(ctx))), 0)
}

func TestPrivateContent(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	hash := fossiltest.Checkout(t, repo).Commit(map[string]string{"a": "a"}, "--private", "--branch", "mine")
	same(t, must(repo.Arrival(ctx, hash)).Private, true)
	fails(t, errOf(repo.Resolve(ctx, hash)), fossil.ErrNotFound)
	fails(t, errOf(repo.Checkin(ctx, "mine")), fossil.ErrNotFound)
}

func TestResolveAmbiguous(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	byPrefix := map[string][]byte{}
	for i := 0; ; i++ {
		content := []byte(strconv.Itoa(i))
		prefix := artifact.Hash(content)[:4]
		if twin, ok := byPrefix[prefix]; ok {
			check(t, repo.Push(ctx, fossiltest.Admin, [][]byte{content, twin}))
			fails(t, errOf(repo.Resolve(ctx, prefix)), fossil.ErrAmbiguous)
			fails(t, errOf(repo.Resolve(ctx, "")), fossil.ErrNotFound)
			return
		}
		byPrefix[prefix] = content
	}
}

func TestCheckinNames(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	dir := fossiltest.Checkout(t, repo)
	first := dir.Commit(map[string]string{"a": "1"}, "--tag", "v1")
	tip := dir.Commit(map[string]string{"a": "2"}, "--date-override", "2001-01-01T00:00:00", "--allow-older")
	side := dir.Commit(map[string]string{"a": "3"}, "--branch", "side", "--tag", "trunk")
	dir.Commit(map[string]string{"a": "4"}, "--branch", first)
	dir.Run("tag", "add", "trunk", side)
	if !strings.Contains(dir.Run("info", "trunk"), side[:40]) {
		t.Fatal("the tag did not mislead Fossil")
	}

	for name, want := range map[string]string{"trunk": tip, "side": side, "v1": first, first: first, side[:10]: side} {
		same(t, must(repo.Checkin(ctx, name)), want)
	}
	same(t, must(repo.Branch(ctx, side)), "side")
	same(t, must(repo.Branch(ctx, first)), "trunk")
	for _, other := range []string{"", "missing", artifact.Hash([]byte("1")), push(t, repo, post("Hello."))} {
		fails(t, errOf(repo.Checkin(ctx, other)), fossil.ErrNotFound)
		fails(t, errOf(repo.Branch(ctx, other)), fossil.ErrNotFound)
		fails(t, errOf(repo.Files(ctx, other)), fossil.ErrNotFound)
	}
}

func TestFilesAppliesTheBaseline(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	dir := fossiltest.Checkout(t, repo)
	dir.Commit(map[string]string{"kept": "1", "gone": "2", "sub/changed": "3"})
	check(t, os.Remove(filepath.Join(dir.Path, "gone")))
	hash := dir.Commit(map[string]string{"sub/changed": "4", "a new one": "5"}, "--delta")
	a := must(repo.Artifact(ctx, hash))
	if a.Baseline == "" {
		t.Fatal("Fossil used no baseline")
	}
	file := func(name, content string) artifact.File {
		return artifact.File{Name: name, Hash: artifact.Hash([]byte(content))}
	}
	want := []artifact.File{file("a new one", "5"), file("kept", "1"), file("sub/changed", "4")}
	same(t, must(repo.Files(ctx, hash)), want)

	signed := slices.Concat([]byte("-----BEGIN PGP SIGNED MESSAGE-----\n\n"), a.Encode(), []byte("-----BEGIN PGP SIGNATURE-----\n"))
	same(t, must(repo.Files(ctx, push(t, repo, signed))), want)

	// Elsewhere, the check-in comes before its baseline.
	other := fossiltest.New(t)
	push(t, other, must(repo.Content(ctx, hash)))
	same(t, must(other.Arrival(ctx, hash)).Incomplete, true)
	push(t, other, must(repo.Content(ctx, a.Baseline)))
	if got := must(other.Arrival(ctx, hash)); got.Incomplete || got.Event != "ci" {
		t.Errorf("after its baseline came: %+v", got)
	}
}
