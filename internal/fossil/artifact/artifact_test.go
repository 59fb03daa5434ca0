package artifact

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fuzztest"
)

var (
	hashA, hashB = strings.Repeat("a", 64), strings.Repeat("b", 40)
	date         = time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC)
)

const (
	dCard   = "D 2026-01-02T03:04:05.678\n"
	awkward = "a b\n\tc\\s\r\nZ é \xff"
)

// samples has an artifact of each kind, with lists in the order of their cards.
func samples() []*Artifact {
	return []*Artifact{
		{Kind: Forum, Date: date, User: "a b", Title: awkward, Mimetype: "text/x-markdown", Text: awkward},
		{Kind: Forum, Date: date, User: "u", Thread: hashA, ReplyTo: hashB, Parents: []string{hashA}},
		{Kind: Ticket, Date: date, User: "u", Ticket: hashB, Fields: []Field{{"z", "more", true}, {"a", awkward, false}, {"b", "", false}}},
		{Kind: Wiki, Date: date, User: "u", Page: "A page", Text: "text\n"},
		{Kind: Control, Date: date, User: "u", Tags: []Tag{{'*', "x y", hashA, awkward}, {'+', "x", hashA, ""}, {'+', "x", hashB, ""}, {'+', "x y", hashA, ""}}},
		{
			Kind: Checkin, Date: date, User: "u", Comment: awkward, Baseline: hashB, Parents: []string{hashA, hashB},
			Files:       []File{{"a b", hashA, "x", ""}, {"a!", hashB, "", "old"}, {"gone", "", "", ""}},
			Cherrypicks: []Cherrypick{{hashA, hashB, true}}, Checksum: hashA[:32], Tags: []Tag{{'*', "branch", "*", "b"}},
		},
		{Kind: Cluster, Members: []string{hashA, hashB}},
		{Kind: Attachment, Date: date, Attached: Attached{"f.txt", "A page", hashA}},
		{Kind: Technote, Date: date, NoteDate: date, Note: hashB, Comment: "c", Text: "t", Tags: []Tag{{'+', "x", "*", ""}}},
	}
}

func sealed(cards string) string { return cards + zCard([]byte(cards)) }

// fossilReads reports whether the real Fossil takes content for an artifact.
func fossilReads(t *testing.T, content []byte) bool {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "blob"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "fossil", "test-parse-manifest", "blob")
	cmd.Dir, cmd.Env = dir, []string{"FOSSIL_HOME=" + dir}
	out, err := cmd.CombinedOutput()
	if !bytes.Contains(out, []byte("manifest_is_well_formed()")) {
		t.Fatalf("fossil test-parse-manifest on %q: %v\n%s", content, err, out)
	}
	return bytes.Contains(out, []byte("manifest_parse() worked"))
}

func TestEncodeThenParse(t *testing.T) {
	for _, want := range samples() {
		content := want.Encode()
		got, err := Parse(content)
		if err != nil {
			t.Fatalf("%v\n%s", err, content)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.Kind, diff)
		}
		if !fossilReads(t, content) || !Resembles(content) {
			t.Errorf("not taken for an artifact:\n%s", content)
		}
	}
}

func TestEncodeSorts(t *testing.T) {
	a := &Artifact{
		Kind: Ticket, Date: date.In(time.FixedZone("", 3600)), User: "u", Ticket: hashB,
		Fields: []Field{{Name: "title", Value: "a b"}, {Name: "status", Value: "Open"}},
	}
	want := sealed(dCard + "J status Open\nJ title a\\sb\nK " + hashB + "\nU u\n")
	if got := string(a.Encode()); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if a.Fields[0].Name != "title" || a.Field("status") != "Open" || a.Field("other") != "" {
		t.Errorf("fields after encoding: %v", a.Fields)
	}
}

func TestParseAndResemblesBoundFossil(t *testing.T) {
	const cards = dCard + "H t\nU u\nW 2\nhi\n"
	post, ticket := sealed(cards), "K "+hashB+"\nU u\n"
	signed := "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA1\n\n" + post + "-----BEGIN PGP SIGNATURE-----\nx\n-----END PGP SIGNATURE-----\n"
	wrongSum := cards + "Z " + strings.Repeat("A", 32) + "\n"
	if got := string(Unsigned([]byte(signed))); got != post {
		t.Errorf("Unsigned gave %q", got)
	}

	type verdict struct{ Parse, Fossil, Resembles bool }
	good, lenient, broken, plain := verdict{true, true, true}, verdict{false, true, true}, verdict{Resembles: true}, verdict{}
	for name, test := range map[string]struct {
		content string
		want    verdict
	}{
		"post":                  {post, good},
		"deleted post":          {sealed(dCard + "G " + hashA + "\nH \nP " + hashA + "\nU u\nW 0\n\n"), good},
		"imported check-in":     {sealed("C \nD 2026-01-02T03:04:05\nF a " + hashA + " w\nP\nU \n"), good},
		"clear-signed":          {signed, lenient},
		"signed, no signature":  {"-----BEGIN PGP SIGNED MESSAGE-----\r\n\r\n" + post, lenient},
		"unchecked sum":         {wrongSum + "\x00\n", lenient},
		"two Z cards":           {sealed(post), lenient},
		"odd escape":            {sealed(dCard + "H t\nU \\admin\nW 0\n\n"), lenient},
		"escaped NUL":           {sealed(dCard + "H t\nU admin\\0x\nW 0\n\n"), lenient},
		"NUL in text":           {sealed(dCard + "H t\nU u\nW 1\n\x00\n"), lenient},
		"NUL between words":     {sealed(dCard + "J a\x00b\n" + ticket), lenient},
		"size with a tail":      {sealed(dCard + "H t\nU u\nW 2x\nhi\n"), lenient},
		"date in words":         {sealed("D now\nH t\nU u\nW 0\n\n"), lenient},
		"upper-case hash":       {sealed("M " + strings.ToUpper(hashA) + "\n"), lenient},
		"two P cards":           {sealed("C c\n" + dCard + "P " + hashA + "\nP " + hashB + "\n"), lenient},
		"field set and added":   {sealed(dCard + "J +a 1\nJ a 2\n" + ticket), lenient},
		"wrong sum":             {wrongSum, broken},
		"two users":             {sealed(dCard + "H t\nU u\nU v\nW 0\n\n"), broken},
		"cards out of order":    {sealed(dCard + "U u\nH t\nW 0\n\n"), broken},
		"fields out of order":   {sealed(dCard + "J b 1\nJ a 2\n" + ticket), broken},
		"extra word":            {sealed(dCard + "H t x\nU u\nW 0\n\n"), broken},
		"two kinds":             {sealed(dCard + "H t\nL p\nU u\nW 0\n\n"), broken},
		"no user":               {sealed(dCard + "H t\nW 0\n\n"), broken},
		"titled reply":          {sealed(dCard + "H t\nI " + hashA + "\nU u\nW 0\n\n"), broken},
		"text too short":        {sealed(dCard + "H t\nU u\nW 9\nhi\n"), broken},
		"path that climbs":      {sealed("C c\n" + dCard + "F ../a " + hashA + "\n"), broken},
		"control tags itself":   {sealed(dCard + "T +x *\nU u\n"), broken},
		"tag like a hash":       {sealed(dCard + "T +beef " + hashA + "\nU u\n"), broken},
		"empty P alone":         {sealed(dCard + "P\nU u\n"), broken},
		"empty":                 {"", plain},
		"source":                {"package main\n\nfunc main() {}\n", plain},
		"prose":                 {"A short story.\nZ is the end.\n", plain},
		"no Z card":             {cards, plain},
		"no last newline":       {strings.TrimSuffix(post, "\n"), plain},
		"word after the Z card": {strings.TrimSuffix(wrongSum, "\n") + " \n", plain},
		"quoted post":           {"An example:\n" + post, plain},
		"CRLF":                  {strings.ReplaceAll(post, "\n", "\r\n"), plain},
		"signed letter":         {strings.Replace(signed, post, "Dear all\n", 1), plain},
	} {
		content := []byte(test.content)
		_, err := Parse(content)
		if got := (verdict{err == nil, fossilReads(t, content), Resembles(content)}); got != test.want {
			t.Errorf("%s: got %+v, want %+v (%v)", name, got, test.want, err)
		}
	}
}

func TestParseDropsCheckoutDatabases(t *testing.T) {
	a := &Artifact{Kind: Checkin, Date: date}
	for _, name := range []string{".fslckout", "a/_fossil_", "b.fslckout-wal", "my_FOSSIL_"} {
		a.Files = append(a.Files, File{Name: name, Hash: hashA})
	}
	got, err := Parse(a.Encode())
	if err != nil || !cmp.Equal(got.Files, a.Files[3:]) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestHashes(t *testing.T) {
	const sha1, sha3 = "a9993e364706816aba3e25717850c26c9cd0d89d", "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532"
	for hash, want := range map[string]bool{sha1: true, sha3: true, sha3[:40]: false, "": false} {
		if Matches(hash, []byte("abc")) != want {
			t.Errorf("Matches(%q) is not %v", hash, want)
		}
	}
	for s, want := range map[string]bool{sha1: true, sha3: true, sha3[1:]: false, strings.ToUpper(sha1): false, "a/" + sha1[2:]: false} {
		if IsHash(s) != want {
			t.Errorf("IsHash(%q) is not %v", s, want)
		}
	}
}

// FuzzParse adds the Z card itself, since no mutation would get past the checksum.
func FuzzParse(f *testing.F) {
	for _, a := range samples() {
		content := a.Encode()
		f.Add(string(content[:bytes.LastIndexByte(content, 'Z')]))
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, cards string) {
		content := []byte(sealed(cards))
		a, err := Parse(content)
		if err != nil {
			return
		}
		if !Resembles(content) {
			t.Error("parsed, but resembles no artifact")
		}
		if again, err := Parse(a.Encode()); err != nil || !cmp.Equal(a, again) {
			t.Errorf("encoding changed it: %v\n%s", err, cmp.Diff(a, again))
		}
	}))
}
