package fossil

import (
	"maps"
	"slices"
	"strings"
)

// Letters is a set of rights, which Fossil calls capabilities. Case matters.
type Letters string

// Any reports whether l holds at least one of the given letters.
func (l Letters) Any(of string) bool { return strings.ContainsAny(string(l), of) }

// All reports whether l holds each of the given letters.
func (l Letters) All(of string) bool { return strings.Trim(of, string(l)) == "" }

// Four rows of the user table are no logins, but lend their letters to those who are.
const (
	nobody    = "nobody"    // to everyone
	anonymous = "anonymous" // to everyone who has logged in
	reader    = "reader"    // to holders of u
	developer = "developer" // to holders of v
)

func isCategory(login string) bool {
	return login == nobody || login == anonymous || login == reader || login == developer
}

// categories holds the own letters of those four rows, by name.
type categories map[string]string

// enforced returns, sorted, every letter that Fossil grants to a login with the given own ones.
func (c categories) enforced(login, own string) Letters {
	if own == "" {
		return ""
	}
	held := map[rune]bool{}
	var grant func(letters string)
	grant = func(letters string) {
		for _, letter := range letters {
			if !held[letter] {
				held[letter] = true
				grant(c.implied(letter))
			}
		}
	}
	grant(own + c[nobody])
	if login != nobody {
		grant(c[anonymous])
	}
	return Letters(slices.Sorted(maps.Keys(held)))
}

// implied returns the letters that come with one. Not even s brings x (private branches) or
// y (unversioned files).
func (c categories) implied(letter rune) string {
	switch letter {
	case 's':
		return "a"
	case 'a':
		return "befghiklpqtwz67ACD"
	case 'i':
		return "o"
	case 'k':
		return "jm"
	case 'w':
		return "cnr"
	case '3', '4', '5', '6':
		return string(letter - 1)
	case 'u':
		return c[reader]
	case 'v':
		return c[developer]
	}
	return ""
}
