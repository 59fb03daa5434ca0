package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"ocx/internal/notify"
	"ocx/internal/record"
	"ocx/internal/textfile"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// Webhook says where a user is notified.
var Webhook = tool.Define(tool.Spec{
	Name: "webhook", Group: group, Needs: "a", Changes: true,
	Doc: "Have a user notified, through ntfy or Slack, when a question is for them or a run of theirs ends badly. The URL is kept as a secret is: it never syncs, and no tool shows it again.",
}, webhook)

const maxURL = 2 << 10

type webhookInput struct {
	User   string `json:"user,omitempty" arg:"optional" doc:"whom it is for; without one, list the webhooks"`
	URL    string `json:"url,omitempty" arg:"stdin" doc:"that of an ntfy topic, or of a Slack incoming webhook"`
	Format string `json:"format,omitempty" choices:"ntfy,slack" doc:"by default, slack for Slack's own hosts, and otherwise ntfy"`
	Links  string `json:"links,omitempty" doc:"the project's URL as the user reaches it; by default, as you do now"`
	Test   bool   `json:"test,omitempty" doc:"send a message to the webhook that is kept"`
	Remove bool   `json:"remove,omitempty" doc:"forget it"`
}

func (in *webhookInput) NeedsStdin() bool { return in.User != "" && !in.Test && !in.Remove }

type webhookResult struct {
	User     string     `json:"user,omitempty"`
	Tested   bool       `json:"tested,omitempty" doc:"the webhook took a message"`
	Removed  bool       `json:"removed,omitempty"`
	Webhooks []keptHook `json:"webhooks" doc:"every webhook that is kept"`
}

type keptHook struct {
	User    string `json:"user"`
	Host    string `json:"host" doc:"all that is shown of its URL"`
	Format  string `json:"format"`
	Links   string `json:"links" doc:"the project's URL in its messages"`
	Trouble string `json:"trouble,omitempty" doc:"why the last try failed"`
}

func webhook(ctx context.Context, call *tool.Call, in webhookInput) (webhookResult, error) {
	r := record.Of(call)
	hooks, err := r.Vault.Webhooks(ctx)
	if err != nil {
		return webhookResult{}, err
	}
	kept := slices.IndexFunc(hooks, func(w vault.Webhook) bool { return w.Login == in.User })
	switch {
	case in == webhookInput{}:
	case in.User == "":
		err = tool.Errorf(tool.Invalid, "say whose webhook it is").WithFix("ocx webhook USER < FILE")
	case strings.Contains(in.User, "://"):
		err = tool.Errorf(tool.Invalid, "name the user, and give the URL on standard input").WithFix("ocx webhook USER < FILE")
	case in.NeedsStdin():
		err = in.set(ctx, call)
	case in.Test && in.Remove, in.URL+in.Format+in.Links != "":
		err = tool.Errorf(tool.Invalid, "set, test or remove the webhook, one at a time")
	case kept < 0:
		err = tool.Errorf(tool.NotFound, "%.64s has no webhook", in.User).WithFix("ocx webhook %s < FILE", tool.Quote(in.User))
	case in.Test:
		err = call.Change("send "+in.User+" a test message", func() error { return test(ctx, r, hooks[kept]) })
	default:
		err = call.Change("forget the webhook of "+in.User, func() error { return r.Vault.RemoveWebhook(ctx, in.User) })
	}
	if err != nil {
		return webhookResult{}, err
	}
	result := webhookResult{User: in.User, Tested: in.Test && !call.DryRun, Removed: in.Remove && !call.DryRun, Webhooks: []keptHook{}}
	hooks, err = r.Vault.Webhooks(ctx)
	for _, w := range hooks {
		if u, ok := webAddress(w.URL); ok {
			result.Webhooks = append(result.Webhooks, keptHook{User: w.Login, Host: u.Host, Format: w.Format, Links: w.Base, Trouble: w.Trouble})
		}
	}
	return result, err
}

func (in webhookInput) set(ctx context.Context, call *tool.Call) error {
	r := record.Of(call)
	if _, err := r.Addressee(ctx, in.User); err != nil {
		return err
	}
	target, ok := webAddress(in.URL)
	if !ok {
		return tool.Errorf(tool.Invalid, "a webhook is one URL of up to %d bytes that begins https:// or http://, read from standard input", maxURL).
			WithFix("ocx webhook %s < FILE", tool.Quote(in.User))
	}
	base, ok := webAddress(cmp.Or(in.Links, call.URL))
	if !ok || base.User != nil || strings.ContainsAny(base.String(), "?#") {
		return tool.Errorf(tool.Invalid, "messages link to the project, so give its plain URL, as in --links https://code.example.org")
	}
	hook := vault.Webhook{
		Login: in.User, URL: target.String(), Format: cmp.Or(in.Format, notify.FormatOf(target)),
		Base: strings.TrimRight(base.String(), "/"),
	}
	return call.Change("keep a webhook for "+in.User, func() error { return r.Vault.SetWebhook(ctx, hook) })
}

// webAddress parses a URL as a file holds it. It gives no reason, since that would repeat a secret.
func webAddress(text string) (*url.URL, bool) {
	text = strings.TrimSpace(textfile.Clean(text))
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" &&
		len(text) <= maxURL && !strings.ContainsFunc(text, unicode.IsSpace)
}

func test(ctx context.Context, r *record.Record, hook vault.Webhook) error {
	err := notify.Send(ctx, hook, notify.Message{
		Title: r.Name() + ": a test", Link: hook.Base,
		Body: "Questions for " + hook.Login + ", and their runs that end badly, will be announced here.",
	})
	if err != nil {
		// Setup, because a caller takes Unavailable to mean that this server is away.
		return tool.Errorf(tool.Setup, "%v", err).WithFix("if its URL is wrong: ocx webhook %s < FILE", tool.Quote(hook.Login))
	}
	return r.Vault.SetWebhookTrouble(ctx, hook.ID, "")
}

func (r webhookResult) Show(p *tool.Page) {
	switch {
	case r.Tested:
		p.Good("The webhook of %s took a test message.", r.User)
	case r.Removed:
		p.Good("%s is no longer notified.", r.User)
	case r.User != "":
		p.Good("%s is notified from now on.", r.User)
		r.showAll(p)
		p.Next("ocx webhook "+tool.Quote(r.User)+" --test", "send a message now")
	case len(r.Webhooks) == 0:
		p.Line("Nobody has a webhook.")
		p.Next("ocx webhook USER < FILE", "FILE holds the URL of an ntfy topic or a Slack webhook")
	default:
		r.showAll(p)
	}
}

func (r webhookResult) showAll(p *tool.Page) {
	var rows [][]string
	for _, w := range r.Webhooks {
		rows = append(rows, []string{w.User, w.Format, w.Host, w.Links, w.Trouble})
	}
	p.Table([]string{"user", "format", "host", "links to", "trouble"}, rows)
}
