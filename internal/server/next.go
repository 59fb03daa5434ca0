package server

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"

	"ocx/internal/api"
	"ocx/internal/apps"
	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// nextPath is where the staged release is, under a project's URL.
const nextPath = "/ext/" + release.NextCGI

// mayPreview keeps what nobody has accepted yet from all but admins. A staged OCX may migrate the
// vault as it starts, which no passing visitor should set off.
func mayPreview(caller tool.Caller) error {
	switch {
	case caller.Login == "":
		return tool.Errorf(tool.Unauthenticated, "a staged release is shown only to an admin, and nobody is signed in")
	case !caller.Has("as") || caller.Run != "" || caller.Token:
		return tool.Errorf(tool.Refused, "a staged release is shown only to an admin")
	}
	return nil
}

func calledAsNext(env map[string]string) bool {
	return path.Base(env["SCRIPT_NAME"]) == release.NextCGI
}

// admitToStaged applies [mayPreview] to a CGI, which a plain Fossil starts for anyone. It takes Fossil's
// word for who is calling, so that nothing has to be opened. Old links may use the name for the current release.
func admitToStaged(env map[string]string) error {
	if !calledAsNext(env) || !release.Unaccepted() {
		return nil
	}
	return mayPreview(tool.Caller{Login: env["FOSSIL_USER"], Letters: env["FOSSIL_CAPABILITIES"]})
}

// serveNext has Fossil run the staged OCX as a CGI.
func (s *Server) serveNext(w http.ResponseWriter, r *http.Request) {
	switch next, err := s.next(r); {
	case err == nil:
		next.ServeHTTP(w, r)
	case wantsJSON(r):
		api.WriteError(w, release.NextCGI, err)
	default:
		s.failPlainly(w, r, err)
	}
}

// next returns a Fossil whose /ext holds the staged OCX, and readies the request for it.
func (s *Server) next(r *http.Request) (http.Handler, error) {
	if err := checkOrigin(r); err != nil {
		return nil, err
	}
	caller, err := s.admit(asGet(r)) // A form's token is for the staged release to check.
	if err == nil {
		err = mayPreview(caller)
	}
	if err != nil {
		return nil, err
	}
	folder, err := s.linkNext()
	if err != nil {
		return nil, err
	}
	// Fossil may be set to ignore a password, but never its own cookie.
	if _, _, byPassword := r.BasicAuth(); byPassword {
		cookie, _, err := s.record.Repo.NewCookie(r.Context(), caller.Login)
		if err != nil {
			return nil, err
		}
		r.Header.Del("Authorization")
		r.Header.Set("Cookie", s.record.Repo.CookieName()+"="+cookie)
	}
	return s.record.Repo.Handler(fossil.WebOptions{ExtRoot: folder}), nil
}

// linkNext returns a folder in which the staged OCX has its name as a CGI.
func (s *Server) linkNext() (string, error) {
	own, err := apps.Of(s.record.Repo, release.OCX)
	if err != nil {
		return "", err
	}
	program := filepath.Join(own.Store.Next(), release.OCX)
	if _, err := os.Stat(program); err != nil {
		return "", tool.Errorf(tool.NotFound, "no release of OCX is staged").WithFix("ocx stage CHECKOUT")
	}
	folder := filepath.Join(record.Folder(s.record.Repo.Path), "ext-next")
	link := filepath.Join(folder, release.NextCGI)
	if target, _ := os.Readlink(link); target == program {
		return folder, nil
	}
	err = errors.Join(os.MkdirAll(folder, 0o700), os.RemoveAll(link), os.Symlink(program, link))
	if errors.Is(err, fs.ErrExist) { // Another request was quicker.
		err = nil
	}
	return folder, err
}
