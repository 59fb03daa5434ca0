package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/tool"
)

// fossilPatience outlasts the waits for a locked repository.
const fossilPatience = time.Minute

// checkoutRemote returns the server, login and saved password that the checkout
// around dir syncs with. All are empty if there is no checkout, or it syncs with
// nothing or with a file.
func checkoutRemote(ctx context.Context, dir string) (Credentials, error) {
	top, found := fossil.CheckoutAround(dir)
	if dir == "" || !found {
		return Credentials{}, nil
	}
	address, password, err := syncSettings(ctx, top)
	if err != nil {
		return Credentials{}, err
	}
	if strings.HasPrefix(address, "ssh:") {
		// Going on to the default login could send this project's work to another.
		return Credentials{}, tool.Errorf(tool.Setup, "the checkout %s syncs over ssh, and OCX needs its server's web address", top).
			WithFix("give --credentials FILE, or set OCX_CREDENTIALS")
	}
	remote, err := url.Parse(address)
	if err != nil || (remote.Scheme != "http" && remote.Scheme != "https") {
		return Credentials{}, nil
	}
	login := remote.User.Username()
	remote.User = nil
	if login == "" {
		return Credentials{Server: remote.String()}, nil
	}
	return Credentials{Server: remote.String(), Login: login, Password: unobscure(password)}, nil
}

// syncSettings asks Fossil for a checkout's remote and its obscured password.
func syncSettings(ctx context.Context, checkout string) (address, password string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fossilPatience)
	defer cancel()
	query := fossil.PairsQuery(`SELECT name, value FROM repository.config WHERE name IN ('last-sync-url', 'last-sync-pw')`)
	var stdout, stderr bytes.Buffer
	err = fossil.Outlast(func() (string, error) {
		stdout.Reset()
		stderr.Reset()
		cmd := exec.CommandContext(ctx, "fossil", fossil.SQL("--readonly", query)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = checkout, &stdout, &stderr
		err := cmd.Run()
		return stderr.String(), err
	})
	settings, unreadable := fossil.ReadPairs(stdout.String())
	if err = cmp.Or(err, unreadable); err != nil {
		return "", "", tool.Errorf(tool.Setup, "cannot ask Fossil which server the checkout %s syncs with: %s",
			checkout, strings.TrimSpace(err.Error()+" "+stderr.String())).WithFix("give --credentials FILE, or leave the checkout")
	}
	return strings.Join(settings["last-sync-url"], ""), strings.Join(settings["last-sync-pw"], ""), nil
}

// unobscure recovers a password as Fossil stores it: in hex, a random byte and
// then the text, XORed with that byte and a fixed key. What is not hex is plain.
func unobscure(stored string) string {
	const key = "\xa7\x21\x31\xe3\x2a\x50\x2c\x86\x4c\xa4\x52\x25\xff\x49\x35\x85"
	data, err := hex.DecodeString(stored)
	if err != nil || len(data) == 0 {
		return stored
	}
	salt, text := data[0], data[1:]
	for i := range text {
		text[i] ^= salt ^ key[i%len(key)]
	}
	return string(text)
}
