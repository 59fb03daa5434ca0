package web

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"ocx/internal/attention"
	"ocx/internal/protocol"
	"ocx/internal/tools/runs"
)

// sentence gives a phrase a capital.
func sentence(phrase string) string {
	_, size := utf8.DecodeRuneInString(phrase)
	return strings.ToUpper(phrase[:size]) + phrase[size:]
}

func initial(login string) string {
	_, size := utf8.DecodeRuneInString(login)
	return strings.ToUpper(login[:size])
}

// hue gives each login a colour of its own.
func hue(login string) uint32 { return crc32.ChecksumIEEE([]byte(login)) % 360 }

// count writes a number in about three digits, as 950, 12.4k or 3.1M.
func count(n int64) string {
	value, unit := float64(n), ""
	for _, next := range []string{"k", "M", "B"} {
		if value < 999.5 {
			break
		}
		value, unit = value/1000, next
	}
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64) + unit
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + unit
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func seconds(s float64) string {
	return time.Duration(s * float64(time.Second)).Round(100 * time.Millisecond).String()
}

// spent writes the tokens that count toward a limit, or "" if none was counted.
func spent(t *runs.Tokens) string {
	if t == nil || !t.Metered {
		return ""
	}
	return count(*t.Input + *t.Output)
}

// visible spells out the characters that would hide or reorder what stands around them.
func visible(text string) string {
	var b strings.Builder
	for _, c := range strings.ReplaceAll(text, "\r\n", "\n") {
		if c != '\n' && c != '\t' && unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&b, "‹%U›", c)
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// A badge is a word or two on a coloured ground.
type badge struct {
	Tone string // good, bad, warn, busy or calm
	Text string
}

// standing says where a run stands.
func standing(s runs.RunStatus) badge {
	if s.State == protocol.Over && s.Ended != nil {
		return outcome(*s.Ended)
	}
	word := s.Word()
	if s.Need == attention.Stuck {
		return badge{"bad", word}
	} else if s.Standing() != "" {
		return badge{"warn", word}
	}
	tone := map[string]string{"working": "busy", "idle": "good", "blocked": "warn", "silent": "warn"}[word]
	return badge{cmp.Or(tone, "calm"), word}
}

func outcome(e protocol.Ended) badge {
	switch {
	case e.Succeeded():
		return badge{"good", "done"}
	case e.Outcome == protocol.Stopped, e.Outcome == protocol.Suspended:
		return badge{"calm", string(e.Outcome)}
	case e.Outcome == protocol.AtLimit:
		return badge{"bad", "at its limit"}
	}
	return badge{"bad", e.Summary()}
}
