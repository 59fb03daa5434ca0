//go:build soak

package soak

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// A kind is one of the programs that are sent. A run's objective is the name of its kind.
type kind struct {
	name   string
	weight int // how often it is sent, beside the others
	base   func(p *ocxtest.Project, script string, sets ...string) protocol.Layers
	script string
	sets   []string
}

const (
	asSession = `process.session=true`
	byTurns   = `process.deliveries="start"`
	restarts  = `process.restart=true`
	replies   = `process.reply="stdout"`

	// The function work merges the newest check-in of any run, commits and pushes. It stops at a step that fails,
	// and notes that. Fossil may exit with 0 although the server turned it away, and a step that is killed has not failed.
	work = `step() {
			local since=${EPOCHREALTIME/./} said status
			said=$(fossil "$@" 2>&1 </dev/null); status=$?
			[[ $status = 0 && $said != *Error* ]] && return
			((status > 128)) || note failed $since "fossil $1: ${said//[$'\r\n']/ }"
			return 1
		}
		work() {
			local file=$USER-$EPOCHREALTIME
			step revert && step pull && step merge tip && echo $file >$file && step add $file || return
			step commit -m work --branch $file --nosync || return
			checkin=$(fossil whatis current | awk '/^artifact/ {print $2}')
			[[ $checkin ]] && note committed $checkin && step push && note wrote $checkin
		}
		`

	// A long process notes a post before it reads the newline that moves the cursor past it.
	listen = `note began; while read -r -d '}' line; do note heard "$line}"; done`
	hear   = `read -r line; note heard "$line"; `
	answer = `; echo "Answer to ${line:9:64}"`
)

var kinds = []kind{
	{"once", 4, (*ocxtest.Project).Shell, `note began; sleep 999 & sleep 0.$((RANDOM % 6)); echo done`, nil},
	{"commit", 3, (*ocxtest.Project).Checkout, work + `note began; work`, nil},
	{"secret", 3, (*ocxtest.Project).SignedIn, `note began; echo "$KEY"; printf %s "${KEY:0:9}" >&2; sleep 0.1; echo "${KEY:9}" >&2
		said=$(ocx --json post $OCX_RUN "It is $KEY.") && [[ $said =~ \"post\":\"([0-9a-f]+) ]] && note wrote ${BASH_REMATCH[1]}`,
		[]string{"process.env.KEY=$$secret:key$$"}},
	{"restart", 1, (*ocxtest.Project).Shell, `note began; setsid sleep 999 & sleep 0.$((RANDOM % 10)); exit 1`, []string{restarts}},
	{"listen", 1, (*ocxtest.Project).Shell, listen, []string{asSession}},
	{"listen-restart", 1, (*ocxtest.Project).Shell, listen, []string{asSession, restarts}},
	{"turns", 2, (*ocxtest.Project).SignedIn, hear + `sleep 0.0$((RANDOM % 10))` + answer, []string{asSession, byTurns, replies}},
	{"turns-commit", 1, (*ocxtest.Project).Checkout, work + hear + `work` + answer, []string{asSession, byTurns, replies}},
}

func kindOf(name string) kind {
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return k.name == name })]
}

func (k kind) has(set string) bool { return slices.Contains(k.sets, set) }

// layers returns a run whose script can write to its diary with `note`.
func (k kind) layers(p *ocxtest.Project) protocol.Layers {
	sets := append([]string{fmt.Sprintf(`sandbox.read_write=["$$workspace$$", %q]`, inFolder("diaries"))}, k.sets...)
	if k.has(asSession) {
		sets = append(sets, `process.hears=["`+strings.Join(people, `","`)+`"]`)
	}
	note := fmt.Sprintf(`note() { echo "${EPOCHREALTIME/./} $*" >> %q/$OCX_RUN; }; `, inFolder("diaries"))
	layers := k.base(p, note+k.script, sets...)
	layers.Process.Command[0] = "/bin/bash"
	return layers
}

// An entry is a line of a run's diary.
type entry struct {
	time time.Time
	verb string // began, greeted (with the first line), heard, committed, wrote or failed
	hash string // the post that it heard, its check-in, or the artifact that the server took from it

	// Of a step that failed:
	since time.Time
	words string
}

var syncProgress = regexp.MustCompile(`(Pull from|Push to|via proxy:) \S+ *|Round-trips: \d+ +Artifacts sent: \d+ +received: \d+ *`)

// diary returns what a run's programs have noted so far.
func diary(run string) (entries []entry) {
	text, _ := os.ReadFile(inFolder("diaries", run)) // One that never began has none.
	for line := range strings.Lines(string(text)) {
		fields := append(strings.SplitN(strings.TrimSpace(line), " ", 3), "", "")
		e := entry{time: readTime(fields[0]), verb: fields[1], hash: fields[2]}
		if e.verb == "failed" {
			since, words, _ := strings.Cut(fields[2], " ")
			e = entry{time: e.time, verb: e.verb, since: readTime(since), words: syncProgress.ReplaceAllString(words, "")}
		}
		if e.verb == "heard" {
			var given struct{ Post, Run string }
			_ = json.Unmarshal([]byte(e.hash), &given) // A turn whose watcher died may have got no line.
			if e.hash = given.Post; given.Run != "" {
				e.verb = "greeted"
			} else if given.Post == "" {
				continue
			}
		}
		entries = append(entries, e)
	}
	return entries
}

func readTime(micros string) time.Time {
	n, _ := strconv.ParseInt(micros, 10, 64) // A bad time lies in no life, which fails a check.
	return time.UnixMicro(n)
}
