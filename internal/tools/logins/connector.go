package logins

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"ocx/internal/oauth"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Connector names a login that hosted clients may act as.
var Connector = tool.Define(tool.Spec{
	Name: "connector", Group: group, Needs: "s", Changes: true,
	Doc: "Let a hosted MCP client, such as a voice chat, act as a login once a setup user approves it in a browser. " +
		"It sees only status, questions, thread, post and ticket, with the login's letters as they are at each call. " +
		"The login may not be an admin, a setup user, a node or a run's.",
}, connector)

type connectorInput struct {
	Login  string `json:"login,omitempty" arg:"optional" doc:"the user that it acts as; with none, list the connectors"`
	Revoke bool   `json:"revoke,omitempty" doc:"cut off every client that acts as the login, and approve no more"`
}

type connectorResult struct {
	URL        string          `json:"url" doc:"what to give the client"`
	Connectors []connectorInfo `json:"connectors" doc:"all that there now are"`
}

type connectorInfo struct {
	Login   string     `json:"login"`
	Clients []approval `json:"clients"`
}

type approval struct {
	Name string    `json:"name" doc:"what the client calls itself"`
	Host string    `json:"host" doc:"where its access was sent"`
	By   string    `json:"by" doc:"who approved it"`
	Time time.Time `json:"time"`
}

func connector(ctx context.Context, call *tool.Call, in connectorInput) (result connectorResult, err error) {
	r := record.Of(call)
	logins, err := r.Vault.Connectors(ctx)
	switch {
	case err != nil:
	case in.Revoke && !slices.Contains(logins, in.Login):
		err = tool.Errorf(tool.NotFound, "no connector acts as %.64q", in.Login).WithFix("ocx connector")
	case in.Revoke:
		err = call.Change("revoke the connector "+in.Login, func() error { return r.Vault.RemoveConnector(ctx, in.Login) })
	case in.Login != "":
		if _, err = oauth.MayActAs(ctx, r, in.Login); err == nil {
			err = call.Change("let connectors act as "+in.Login, func() error { return r.Vault.AddConnector(ctx, in.Login) })
		}
	}
	if err != nil {
		return result, err
	}
	result.URL = call.URL + oauth.ResourcePath
	result.Connectors, err = connectors(ctx, r)
	return result, err
}

func connectors(ctx context.Context, r *record.Record) ([]connectorInfo, error) {
	logins, err := r.Vault.Connectors(ctx)
	grants, grantsErr := r.Vault.Grants(ctx)
	all := []connectorInfo{}
	for _, login := range logins {
		c := connectorInfo{login, []approval{}}
		for _, g := range grants {
			if redirect, err := url.Parse(g.Redirect); err == nil && g.Login == login && g.Client != "" {
				c.Clients = append(c.Clients, approval{g.Name, redirect.Host, g.By, g.Made})
			}
		}
		all = append(all, c)
	}
	return all, errors.Join(err, grantsErr)
}

func (r connectorResult) Show(p *tool.Page) {
	if len(r.Connectors) == 0 {
		p.Line("There is no connector.")
		p.Next("ocx connector LOGIN", "let one act as that user")
		return
	}
	var rows [][]string
	for _, c := range r.Connectors {
		if len(c.Clients) == 0 {
			rows = append(rows, []string{c.Login, "none yet", "", "", ""})
		}
		for _, a := range c.Clients {
			rows = append(rows, []string{c.Login, a.Name, a.Host, a.By, tool.Age(a.Time)})
		}
	}
	p.Table([]string{"acts as", "client", "host", "approved by", "age"}, rows)
	p.Line("Give a client this address, and approve it in your browser when it asks:")
	p.Link(r.URL)
}
