package logins

import (
	"strings"

	"ocx/internal/tool"
)

// What is asked for by default.
const (
	nodeLetters   = "goC4wN"
	personLetters = "ghijozC4wR"
)

// rights says in words what each letter lets its holder do. A link can grant no letter that is not here.
var rights = [...]struct{ letter, words string }{
	{"N", "be a node: take the runs that are sent to it, and see the secrets that they use"},
	{"R", "send runs"},
	{"M", "manage bots"},
	{"i", "commit to any branch"},
	{"x", "push and pull private branches"},
	{"y", "write unversioned files"},
	{"e", "see users' addresses and other personal details"},
	{"g", "clone the whole repository"},
	{"o", "read files and history"},
	{"z", "download archives"},
	{"h", "follow links between pages"},
	{"6", "administer the forum"},
	{"5", "moderate the forum"},
	{"4", "post without moderation"},
	{"3", "post"},
	{"2", "read the forum"},
	{"q", "moderate tickets"},
	{"t", "make ticket reports"},
	{"w", "change tickets"},
	{"n", "file tickets"},
	{"c", "add to tickets"},
	{"r", "read tickets"},
	{"l", "moderate the wiki"},
	{"k", "edit the wiki"},
	{"f", "make wiki pages"},
	{"m", "add to wiki pages"},
	{"j", "read the wiki"},
	{"b", "attach files"},
	{"C", "chat"},
	{"7", "get alerts by mail"},
	{"A", "send announcements by mail"},
	{"D", "see Fossil's debugging aids"},
	{"p", "change its own password"},
	{"u", "hold whatever the category reader holds, now or later"},
	{"v", "hold whatever the category developer holds, now or later"},
}

// inWords says what the letters let their holder do, the weightiest first.
func inWords(letters string) (words []string) {
	for _, r := range rights {
		if strings.Contains(letters, r.letter) {
			words = append(words, r.words+" ("+r.letter+")")
		}
	}
	return words
}

// checkRequest refuses what no link can ask for, in any project.
func checkRequest(login, letters string) error {
	const plain = "abcdefghijklmnopqrstuvwxyz0123456789-"
	switch {
	case login == "" || len(login) > 64 || login[0] == '-' || strings.Trim(login, plain) != "":
		return tool.Errorf(tool.Invalid, "%.64q cannot be asked for as a login: use up to 64 lower-case letters, digits and dashes, with no dash first", login).
			WithFix(otherLogin)
	case strings.HasPrefix(login, "run-"), strings.HasPrefix(login, "ocx-server"),
		login == "nobody", login == "anonymous", login == "reader", login == "developer":
		return tool.Errorf(tool.Refused, "the name %s is reserved", login).WithFix(otherLogin)
	case strings.ContainsAny(letters, "as"):
		return tool.Errorf(tool.Refused, "a link never grants admin (a) or setup (s)").
			WithFix("ask without them; a setup user can add them afterwards, with: fossil user capabilities")
	case letters == "":
		return tool.Errorf(tool.Invalid, "a login needs at least one capability")
	}
	for _, letter := range letters {
		if inWords(string(letter)) == nil {
			return tool.Errorf(tool.Invalid, "%q is no capability that a link can grant; a node has %s, and a person %s", letter, nodeLetters, personLetters)
		}
	}
	return nil
}

const otherLogin = "on the asker's machine: ocx register URL --login NAME"
