package authority

import (
	"errors"
	"fmt"
	"slices"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// A Voice is a sender, with the party that it belongs to when work is judged.
type Voice struct {
	Sender Sender `json:"sender"`
	Party  string `json:"party,omitempty"` // equal for those who may not audit each other
}

// VoiceOf places a sender. Line is the run whose token it used, that run's parent, and so on up.
//
// A person and all runs under them are one party. An admin sends agents and reviewers alike, so an
// admin is a party alone, and each run that it sent, with its descendants, is another.
func VoiceOf(s Sender, line []Run) Voice {
	if len(line) == 0 {
		return Voice{s, "login " + s.Login}
	}
	first := line[len(line)-1]
	if first.Sender.Admin() {
		return Voice{s, "run " + first.Hash}
	}
	return Voice{s, "login " + first.Sender.Login}
}

// A Claim is what a tag says of a check-in. Whether it counts depends on who sent it.
type Claim struct {
	Tag     string `json:"tag"`            // protocol.TagCI or protocol.TagAudited
	Word    string `json:"word,omitempty"` // protocol.Pass or protocol.Fail; "" takes a verdict back
	Note    string `json:"note,omitempty"`
	Against string `json:"against,omitempty"`
	By      Voice  `json:"by"`
}

// ClaimOf reads a tag, and reports whether it gives a verdict or takes one back.
func ClaimOf(t artifact.Tag, by Voice) (Claim, bool) {
	c := Claim{Tag: t.Name, By: by}
	if t.Name == "sym-"+protocol.TagAudited { // as the client Stone writes it
		c.Tag = protocol.TagAudited
	}
	if t.Op != '-' {
		c.Word, c.Note, c.Against = protocol.ReadVerdict(t.Value)
	}
	return c, (c.Tag == protocol.TagCI || c.Tag == protocol.TagAudited) && (t.Op == '-' || c.Word != "")
}

// Build is what the rules need to know of a run with `verdict`.
type Build struct {
	Node, Checkin string
	Refused       bool
}

// GivesCI reports whether a ci tag that s put on a check-in counts as the outcome of a build.
func GivesCI(s Sender, checkin string, b Build) bool {
	return s.Party == Node && s.Login == b.Node && checkin == b.Checkin && !b.Refused
}

// MayAudit says why an audit by one voice does not count for a check-in by another, if it does not.
func MayAudit(auditor, author Voice) error {
	switch s := auditor.Sender; {
	case s.Login == "" || s.Party == "" || s.Party == History || s.Party == Server:
		return errors.New("an audit must come from someone who is signed in")
	case !s.Has("i"):
		return errors.New("auditing takes Fossil's capability i")
	case auditor.Party == author.Party && s.Login == author.Sender.Login:
		return errors.New("no one may audit their own check-in")
	case auditor.Party == author.Party:
		return fmt.Errorf("%s made this check-in, and is of one party with %s; someone else must audit it", author.Sender.Login, s.Login)
	}
	return nil
}

// Standing returns the index of the claim that is a check-in's verdict under a tag, or -1. Claims
// are in the order of their arrival, and those on ci have passed [GivesCI].
//
// The last build decides. Auditors are several: each can change or take back only its own verdict,
// and a person those of their party's runs too. A fail stands until then, whoever else passes.
func Standing(tag string, author Voice, claims []Claim) int {
	var live []int
	for i, c := range claims {
		if c.Tag != tag || tag == protocol.TagAudited && MayAudit(c.By, author) != nil {
			continue
		}
		live = slices.DeleteFunc(live, func(j int) bool { return tag == protocol.TagCI || c.By.overrules(claims[j].By) })
		if c.Word != "" {
			live = append(live, i)
		}
	}
	standing := -1
	for _, i := range live {
		if standing < 0 || claims[i].Word == protocol.Fail || claims[standing].Word == protocol.Pass {
			standing = i
		}
	}
	return standing
}

func (v Voice) overrules(earlier Voice) bool {
	return v.Party == earlier.Party && (v.Sender.Party == Person || v.Sender.Login == earlier.Sender.Login)
}

// MayReadCheckins says why s may not be told of check-ins, if it may not.
func MayReadCheckins(s Sender) error {
	if !s.Has("o") {
		return errors.New("reading check-ins takes Fossil's capability o")
	}
	return nil
}
