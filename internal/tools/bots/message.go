package bots

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

var messageSend = tool.Define(tool.Spec{
	Name: "message_send", Group: group, Needs: "4i", Changes: true,
	Doc: "Mail a session: post in its thread. The mail waits while the session is busy, paused or down, and is given once.",
}, send)

type sendInput struct {
	To        string `json:"to" doc:"BOT, BOT/SESSION, or a temporary session's full name"`
	Text      string `json:"text" text:"true" doc:"what to say, in Markdown"`
	Subject   string `json:"subject,omitempty" doc:"one line"`
	Interrupt bool   `json:"interrupt,omitempty" doc:"cut its present turn short, so that it reads this now"`
	Wait      bool   `json:"wait,omitempty" doc:"wait for its reply, unless it is down"`
}

type sendResult struct {
	Post  string         `json:"post"`
	To    string         `json:"to" doc:"the session"`
	Run   string         `json:"run,omitempty" doc:"its newest, if it has ever started"`
	State protocol.Phase `json:"state,omitempty" doc:"of that run"`
	URL   string         `json:"url"`

	Obstacles []record.Obstacle `json:"obstacles,omitempty" doc:"why that run is not given it yet, if its machine is the cause"`
	talk.Answer
}

func send(ctx context.Context, call *tool.Call, in sendInput) (sendResult, error) {
	r, s, err := record.For(ctx, call)
	if err != nil {
		return sendResult{}, err
	}
	to, err := receiver(ctx, r, in.To)
	if err != nil {
		return sendResult{}, err
	}
	from := s.Login
	if own, err := seated(ctx, call); err == nil {
		from = own.Seat.Name
	}
	heading := "Mail from " + from
	if in.Interrupt {
		heading = "Interrupting mail from " + from
	}
	switch {
	case prose(in.Text) == "":
		return sendResult{}, tool.Errorf(tool.Invalid, "the text is empty")
	case from == to.Seat.Name:
		return sendResult{}, tool.Errorf(tool.Invalid, "a session does not hear itself; keep a note in ~/home")
	case in.Subject != "":
		subject, err := record.Line("subject", in.Subject)
		if heading += ": " + subject; err != nil {
			return sendResult{}, err
		}
	}
	text := protocol.Defuse(fmt.Sprintf("**%s**\n\n%s", protocol.Inline(heading), prose(in.Text)))
	if in.Interrupt {
		text = protocol.Message{Control: protocol.Interrupt}.Text(text)
	}
	if to.Hash == "" {
		if to.Place, err = fleet.Mailbox(ctx, call, to.Seat.Name); err != nil || call.DryRun {
			return sendResult{To: to.Seat.Name}, err
		}
	}
	hash, err := r.Send(ctx, call, s, "mail "+to.Seat.Name, r.NewReply(s, to.Place, to.Place.ID, text))
	result := sendResult{Post: hash, To: to.Seat.Name, Run: to.Hash, State: to.State.Phase, URL: to.Place.URL(call.URL)}
	if err != nil {
		return result, err
	}
	result.Obstacles, err = r.Stranded(ctx, []record.Run{to})
	return result, err
}

// receiver returns the run whose thread holds a session's mail. For one that has never started, it has only the seat's name.
func receiver(ctx context.Context, r *record.Record, name string) (record.Run, error) {
	names := strings.Split(name, "/")
	b, err := fleet.Read(ctx, r, names[0])
	if err != nil {
		return record.Run{}, err
	}
	switch sessions := b.SessionNames(); {
	case b.Retired:
		return record.Run{}, tool.Errorf(tool.Conflict, "%s is retired", b.Name).WithFix("ocx roster")
	case len(names) > 1:
	case len(sessions) == 0:
		return record.Run{}, tool.Errorf(tool.Conflict, "%s has no session", b.Name).WithFix("ocx session add %s %s --prompt DUTY", b.Name, fleet.Main)
	case len(sessions) == 1:
		names = append(names, sessions[0])
	case slices.Contains(sessions, fleet.Main):
		names = append(names, fleet.Main)
	default:
		return record.Run{}, tool.Errorf(tool.Invalid, "%s has the sessions %s; name one", b.Name, strings.Join(sessions, ", ")).WithFix("ocx message send %s TEXT", b.Seat(sessions[0]))
	}
	if _, err := b.Session(names[1]); err != nil {
		return record.Run{}, err
	}
	run, found, err := r.Holder(ctx, strings.Join(names, "/"))
	switch {
	case err != nil:
	case len(names) > 2 && (!found || fleet.Ending(run)):
		err = tool.Errorf(tool.NotFound, "no temporary session %.200q is at work", name).WithFix("ocx roster %s", b.Name)
	case !found:
		run.Seat.Name = b.Seat(names[1])
	}
	return run, err
}

func (r *sendResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in sendInput) (err error) {
	if in.Wait && r.Run != "" && r.State != protocol.Over { // Otherwise the run that will answer has yet to be sent.
		call.Progress("Sent. Waiting for %s.", r.To)
		for _, obstacle := range r.Obstacles {
			call.Progress("%s", obstacle)
		}
		r.Answer, err = talk.Await(ctx, call, remote, r.Post, []string{r.Run}, true)
	}
	return err
}

func (r sendResult) Show(p *tool.Page) {
	if r.Tell(p) {
		return
	}
	p.Good("Mailed %s.", r.To)
	if r.Run == "" || r.State == protocol.Paused || r.State == protocol.Over {
		p.Note("It is not running, so the mail waits.")
	}
	for _, obstacle := range r.Obstacles {
		obstacle.Show(p)
	}
	p.Link(r.URL)
}

var messageCheck = tool.Define(tool.Spec{
	Name: "message_check", Group: group, Needs: "R", Changes: true,
	Doc: "As a session, read the mail that has come during this turn. What you read here is not given to you again.",
}, checkMail)

type checkInput struct {
	Peek bool `json:"peek,omitempty" doc:"leave it to be given after this turn"`
}

type letter struct {
	Post string    `json:"post"`
	From string    `json:"from"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

type checkResult struct {
	Mail []letter `json:"mail"`
}

// maxLetters bounds one answer. The rest wait.
const maxLetters = 20

func checkMail(ctx context.Context, call *tool.Call, in checkInput) (checkResult, error) {
	r, result := record.Of(call), checkResult{Mail: []letter{}}
	run, err := seated(ctx, call)
	if err != nil {
		return result, err
	}
	posts, err := r.Mail(ctx, run)
	for _, p := range posts[:min(len(posts), maxLetters)] {
		text, err := r.Text(ctx, p.Hash)
		ours := in.Peek
		if err == nil && !ours {
			err = call.Change("mark "+protocol.Short(p.Hash)+" as read", func() (err error) {
				ours, err = r.TakeMail(ctx, run, p.Hash)
				return err
			})
		}
		if err != nil && len(result.Mail) > 0 {
			return result, nil //nolint:nilerr // What has been taken would be lost with an error. The next call meets it.
		} else if err != nil {
			return result, err
		}
		if ours {
			result.Mail = append(result.Mail, letter{p.Hash, p.Sender.Login, p.Time, text})
		}
	}
	return result, err
}

func (r checkResult) Show(p *tool.Page) {
	if len(r.Mail) == 0 {
		p.Line("No mail waits.")
	}
	for _, l := range r.Mail {
		p.Heading("%s, %s ago (%s)", l.From, tool.Age(l.Time), protocol.Short(l.Post))
		p.Text(l.Text)
	}
}
