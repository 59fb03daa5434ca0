package protocol

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"ocx/internal/fuzztest"
)

// FuzzRead checks that a message means the same when OCX writes it again, and that a defused post holds none.
func FuzzRead(f *testing.F) {
	for _, block := range []string{
		`{"ocx":2,"to":"ann","question":{"question":"Why?","options":"a\nb","references":[1,{}]}}`, `{"ocx":2,"question":7}`,
		`{"ocx":2,"re":"r","ended":{"outcome":"exited","exit":"0","files":[{}]}}`, `{"ocx":2,"run":{"process":{}}}`, `{"ocx":3}`,
		`{"ocx":1,"kind":"started","run":"r","values":{"user":"u"}}`, `{"ocx":1,"kind":"response","question":"q","note":"no"}`,
	} {
		f.Add(fenced(block))
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, post string) {
		words, m, ok := Read(post)
		if _, _, still := Read(Defuse(post)); still || !ok && (words != post || Defuse(post) != post) {
			t.Fatalf("defused, it is %q", Defuse(post))
		}
		if m.Kind() == "" {
			return
		}
		_, again, _ := Read(m.Text(words))
		if m.Run, again.Run = nil, nil; again.Text("") != m.Text("") {
			t.Errorf("%s came back as %s", m.Text(""), again.Text(""))
		}
	}))
}

// FuzzPattern checks that a page means the same as Windows saves it, and when it is sent as a run.
func FuzzPattern(f *testing.F) {
	f.Add(fenced(layers), "limits.wall=2h")
	f.Add("~~~JSON\n"+`{"workspace":[{"step":"password"}],"process":{"command":["x"]}}`+"\n~~~\n```\n", `workspace.0={"step":"clone","into":"c"}`)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, page, set string) {
		run, err := Run{Objective: "x"}.Compose(page, func() (Environment, error) { return Environment{}, nil }, set)
		if err != nil {
			return
		}
		if sent, err := ParseRun(run.Message("node", "").Run); err != nil || Difference(run.Layers, sent.Layers) != "" {
			t.Errorf("the run that it makes is read otherwise: %v\n%s", err, marshal(run))
		}
		if strings.ContainsAny(page, "\r\ufeff") || len(page) > MaxPattern/3 {
			return
		}
		plain, _ := ParsePattern(page)
		if saved, err := ParsePattern("\ufeff" + strings.ReplaceAll(page, "\n", "\r\n")); err != nil || !reflect.DeepEqual(plain, saved) {
			t.Errorf("with a mark and CRLF it is %+v: %v", saved, err)
		}
	}))
}

// FuzzEnvironment checks that a page which is taken can be written again and taken.
func FuzzEnvironment(f *testing.F) {
	f.Add(fenced(`{"programs":["go"],"env":{"A":"b"},"files":{"/etc/a":"b"},"allow":["*.example.org:443"],"caches":{"go":"/cache"},"setup":"make","nodes":["n"]}`))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, page string) {
		e, err := ParseEnvironment(page)
		if err != nil || len(marshal(e)) > MaxPattern {
			return
		}
		if again, err := ParseEnvironment(string(marshal(e))); err != nil || string(marshal(again)) != string(marshal(e)) {
			t.Errorf("%s came back as %s: %v", marshal(e), marshal(again), err)
		}
	}))
}

// FuzzSchedule checks that ticks move forward, also over a change of the clocks, and that each comes due.
func FuzzSchedule(f *testing.F) {
	zones := []string{"UTC", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"}
	f.Add("30 2 * * *", uint8(1), uint32(1711843200))
	f.Add("*/20 * * * sun", uint8(3), uint32(1728140400))
	f.Add("0 0 29 feb ?", uint8(4), uint32(1325152800))
	f.Add("@daily", uint8(2), uint32(1541289600))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, cron string, zone uint8, seconds uint32) {
		table, err := Schedule{cron, zones[int(zone)%len(zones)]}.Timetable()
		if err != nil {
			return
		}
		since := time.Unix(int64(seconds), 0)
		for range 3 {
			next := table.Next(since)
			if next.IsZero() {
				return
			}
			if early, due := table.Due(since, next.Add(-time.Second)), table.Due(since, next); !next.After(since) || !early.IsZero() || !due.Equal(next) {
				t.Fatalf("after %v comes %v; a second before, %v is due, and then %v", since, next, early, due)
			}
			since = next
		}
	}))
}

// FuzzVerdict checks that no note can change an audit's verdict, or what it was judged against.
func FuzzVerdict(f *testing.F) {
	f.Add("fine"+againstLabel+"another spec", "the spec")
	f.Add("", "")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, note, against string) {
		word, gotNote, gotAgainst := ReadVerdict(AuditValue(Fail, note, against))
		if want := strings.Join(strings.Fields(Printable(against)), " "); word != Fail || gotNote != strings.TrimSpace(Printable(note)) || gotAgainst != want {
			t.Errorf("read as %q, %q, against %q", word, gotNote, gotAgainst)
		}
	}))
}

// FuzzWords checks the readers of single words: a hash, a position in a run's output, and a name in a post.
func FuzzWords(f *testing.F) {
	for _, word := range []string{"http://h/forumpost/ABCD12?t=h", "6-0-1", "+6-0-0", "[a](b)\x1b\n# c"} {
		f.Add(word)
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, word string) {
		if hash, err := Prefix(word); err == nil && (len(hash) < 4 || strings.Trim(hash, "0123456789abcdef") != "") {
			t.Errorf("%q is taken for a hash", hash)
		}
		var p Position
		if p.UnmarshalText([]byte(word)) == nil && (p.String() != word || min(p.Stdout, p.Stderr, int64(p.Attempts)) < 0) {
			t.Errorf("it is taken for the position %v", p)
		}
		if inline := Inline(word); strings.ContainsFunc(inline, unicode.IsControl) || strings.Count(inline, "<") != strings.Count(inline, `\<`) {
			t.Errorf("%q is not plain text on one line", inline)
		}
	}))
}
