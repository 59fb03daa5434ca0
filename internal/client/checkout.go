package client

import (
	"bytes"
	"context"
	"encoding/hex"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"ocx/internal/tool"
)

// fossilPatience outlasts Fossil's own wait for a locked repository.
const fossilPatience = 30 * time.Second

// checkoutRemote returns the server, login and saved password that the checkout
// around dir syncs with. All are empty if there is no checkout, or it syncs with
// nothing or with a file.
func checkoutRemote(ctx context.Context, dir string) (Credentials, error) {
	top := checkoutAround(dir)
	if top == "" {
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

func checkoutAround(dir string) string {
	for dir != "" {
		for _, name := range []string{".fslckout", "_FOSSIL_"} {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				return dir
			}
		}
		if dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return ""
}

// syncSettings asks Fossil for a checkout's remote and its obscured password.
// They come as hex, so that no character in them needs quoting.
func syncSettings(ctx context.Context, checkout string) (address, password string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fossilPatience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "fossil", "sql", "--readonly", ".mode list",
		`SELECT name || ' ' || hex(value) FROM repository.config WHERE name IN ('last-sync-url', 'last-sync-pw')`)
	cmd.Dir, cmd.Stderr = checkout, &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", "", tool.Errorf(tool.Setup, "cannot ask Fossil which server the checkout %s syncs with: %s",
			checkout, strings.TrimSpace(err.Error()+" "+stderr.String())).WithFix("give --credentials FILE, or leave the checkout")
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(output)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := hex.DecodeString(digits); err == nil {
			settings[name] = string(value)
		}
	}
	return settings["last-sync-url"], settings["last-sync-pw"], nil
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
