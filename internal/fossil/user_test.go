package fossil_test

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
)

func TestLettersAnyAll(t *testing.T) {
	l := fossil.Letters("goR")
	same(t, []bool{l.Any("aR"), l.Any("r"), l.Any(""), l.All("Rg"), l.All("gio"), l.All("")}, []bool{true, false, false, true, false, true})
}

func TestLettersAreWhatFossilEnforces(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	address := fossiltest.Serve(t, repo)
	// A skin's header can print the result of Fossil's own check for each letter.
	const known = "234567ACDabcefghijklmnopqrstwxyz"
	check(t, repo.SetConfig(ctx, map[string]string{
		"auto-hyperlink": "0",
		"header": `<body>HAS=<th1>foreach c {` + strings.Join(strings.Split(known, ""), " ") +
			`} {if {[hascap $c]} {html $c}}</th1>;`,
	}))
	for login, letters := range map[string]string{"nobody": "g", "anonymous": "z", "reader": "kN", "developer": "eu"} {
		check(t, repo.SetLetters(ctx, login, letters))
	}
	compare := func(login string, cookies ...*http.Cookie) {
		letters := must(repo.User(ctx, login)).Letters
		ours := slices.DeleteFunc([]rune(known), func(r rune) bool { return !letters.Any(string(r)) })
		theirs := regexp.MustCompile(`HAS=(\w*);`).FindStringSubmatch(get(t, address+"/sitemap", cookies...).body)
		if theirs == nil || theirs[1] != string(ours) {
			t.Errorf("%s: we say %q, Fossil says %q", login, string(ours), theirs)
		}
	}
	compare("nobody")
	for _, own := range []string{"s", "a", "i", "w", "6", "4", "3", "u", "vR", "bcflmnopqrtxy27ACD"} {
		fossiltest.AddUser(t, repo, "has-"+own, own)
		value, _, err := repo.NewCookie(ctx, "has-"+own)
		check(t, err)
		compare("has-"+own, &http.Cookie{Name: repo.CookieName(), Value: value})
	}
	same(t, must(repo.User(ctx, "has-vR")), fossil.User{Login: "has-vR", Own: "vR", Letters: "NRegjkmuvz"})
}

func TestUsers(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	password := fossiltest.AddUser(t, repo, "ann", "i")
	fails(t, repo.AddUser(ctx, "ann", "other", "s", ""), fossil.ErrExists)
	for _, login := range []string{"", "Nobody", "a b", "a\n", "--args"} {
		if repo.AddUser(ctx, login, "secret", "i", "") == nil {
			t.Errorf("added %q", login)
		}
	}
	failsWith(t, repo.AddUser(ctx, "bob", "", "i", ""), "password")
	failsWith(t, repo.SetLetters(ctx, "ann", "i,o"), "letters and digits")
	fails(t, errOf(repo.User(ctx, "bob")), fossil.ErrNotFound)
	fails(t, repo.SetLetters(ctx, "bob", "i"), fossil.ErrNotFound)
	fails(t, repo.SetPassword(ctx, "bob", "secret"), fossil.ErrNotFound)

	ann := must(repo.SignIn(ctx, "ann", password))
	check(t, errOf(repo.SignIn(ctx, "ann", xfer.Secret(repo.ProjectCode(), "ann", password))))
	same(t, must(repo.Users(ctx)), []fossil.User{must(repo.User(ctx, fossiltest.Admin)), ann})
	check(t, repo.AddUser(ctx, "temp", "secret", "i", "expires 2001-01-01"))
	anonymous := sql(t, repo, "SELECT pw FROM user WHERE login = 'anonymous'")
	for login, password := range map[string]string{"ann": "wrong", "bob": "", "nobody": "", "anonymous": anonymous, "temp": "secret"} {
		fails(t, errOf(repo.SignIn(ctx, login, password)), fossil.ErrBadLogin)
	}

	check(t, repo.SetLetters(ctx, "ann", ""))
	same(t, must(repo.User(ctx, "ann")), fossil.User{Login: "ann"})
	fails(t, errOf(repo.SignIn(ctx, "ann", password)), fossil.ErrBadLogin)
	_, _, err := repo.NewCookie(ctx, "ann")
	fails(t, err, fossil.ErrBadLogin)
}

func TestCookiesAreFossils(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	const login = "ann+1@example.org"
	form := url.Values{"u": {login}, "p": {fossiltest.AddUser(t, repo, login, "i")}}
	// A reader of unknown length makes the body chunked.
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, fossiltest.Serve(t, repo)+"/login", io.MultiReader(strings.NewReader(form.Encode()))))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	cookie := must(http.ParseSetCookie(fetch(t, req).header.Get("Set-Cookie")))
	same(t, cookie.Name, repo.CookieName())
	same(t, must(repo.UserByCookie(ctx, cookie.Value)).Login, login)

	value, expires, err := repo.NewCookie(ctx, login)
	check(t, err)
	same(t, value, cookie.Value)
	same(t, int(time.Until(expires).Hours()/24), 365)
	for _, bad := range []string{"", "%", "0" + value, "//admin", "//nobody"} {
		fails(t, errOf(repo.UserByCookie(ctx, bad)), fossil.ErrBadLogin)
	}
	check(t, repo.SetPassword(ctx, login, "new"))
	fails(t, errOf(repo.UserByCookie(ctx, value)), fossil.ErrBadLogin)
	check(t, errOf(repo.SignIn(ctx, login, "new")))
}
