package logins

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"ocx/internal/client"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// makeDefault makes the root's default login a link to a person's file, so that the password is
// collected into one place. A request does not displace a login that works on the same server: that
// may be the admin who is to approve it.
func makeDefault(call *tool.Call, dir root.Dir, file string, person client.Credentials) error {
	target, notLink := os.Readlink(dir.Login())
	former, err := client.ReadCredentials(dir.Login())
	switch {
	case target == file, person.Pending() && former.At(person.Server) && !former.Pending():
		return nil
	case err != nil && notLink != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err == nil && notLink != nil:
		aside := filepath.Join(client.Folder(dir, former.Server), "former-"+url.PathEscape(former.Login)+".json")
		if err := call.Change("keep the former default login in "+aside, func() error { return former.Save(aside) }); err != nil {
			return err
		}
	}
	return call.Change("make "+person.Login+" the default login of "+string(dir), func() error {
		if err := dir.Make(); err != nil {
			return err
		}
		if err := os.Remove(dir.Login()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return os.Symlink(file, dir.Login())
	})
}
