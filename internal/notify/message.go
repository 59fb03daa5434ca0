package notify

import (
	"fmt"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
)

// In characters. However they are escaped, they fit ntfy's 4,096 bytes and a Slack block's 3,000 characters.
const (
	maxTitle = 100
	maxBody  = 480
)

// Message is one notification, in plain text. Its title and body may hold what any user wrote.
type Message struct {
	Title, Body, Link string
}

// about puts a notice into words, with a link to the project at base.
func about(project, base string, notice record.Notice) Message {
	if m := notice.Mishap; m != nil && m.NearCap {
		return Message{
			Title: project + ": a cap on spending is near",
			Body:  fmt.Sprintf("%s\n%s\nTo change it: %s", m.Title, m.Why, m.Fix),
			Link:  protocol.RunURL(base, m.Run),
		}
	}
	if m := notice.Mishap; m != nil && m.Stuck {
		return Message{
			Title: fmt.Sprintf("%s: run %s is stuck", project, protocol.Short(m.Run)),
			Body:  fmt.Sprintf("%s\n%s\nTo mend it: %s", m.Title, cut(m.Why, maxBody*2/3), m.Fix),
			Link:  protocol.RunURL(base, m.Run),
		}
	}
	if m := notice.Mishap; m != nil {
		return Message{
			Title: fmt.Sprintf("%s: run %s ended badly", project, protocol.Short(m.Run)),
			Body:  fmt.Sprintf("%s\nEnded: %s.\n%s", m.Title, m.Summary, m.Why),
			Link:  m.Place.URL(base),
		}
	}
	q := notice.Question
	body := cut(q.Asks.Question, maxBody*2/3)
	if len(q.Asks.Options) > 0 {
		body += "\nOptions: " + strings.Join(q.Asks.Options, " / ")
	}
	if q.Asks.Stakes != "" {
		body += "\nStakes: " + q.Asks.Stakes
	}
	return Message{Title: fmt.Sprintf("%s: %s has a question for %s", project, q.Sender.Login, q.For), Body: body, Link: q.URL(base)}
}

// tidy returns m within its limits, with no control character but the body's newlines and tabs.
func (m Message) tidy() Message {
	m.Title = cut(strings.Join(strings.Fields(protocol.Printable(m.Title)), " "), maxTitle)
	m.Body = cut(strings.TrimSpace(protocol.Printable(m.Body)), maxBody)
	return m
}

func cut(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
