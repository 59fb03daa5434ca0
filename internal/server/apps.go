package server

import (
	"io"
	"maps"
	"net/http"
	"strings"

	"ocx/internal/apps"
	"ocx/internal/protocol"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// routeReleases serves the project's apps, and whatever is staged.
func (s *Server) routeReleases() {
	for _, route := range []string{"/app/{app}", "/app/{app}/{rest...}"} {
		s.mux.HandleFunc(Path+route, s.serveApp)
		s.mux.HandleFunc(nextPath+route, func(w http.ResponseWriter, r *http.Request) {
			s.serveApp(w, r.WithContext(release.WithPreview(r.Context())))
		})
	}
	s.mux.HandleFunc(nextPath, s.serveNext)
	s.mux.HandleFunc(nextPath+"/", s.serveNext)
}

func (s *Server) serveApp(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, HEAD, POST")
		http.Error(w, "Use GET, HEAD or POST.", http.StatusMethodNotAllowed)
		return
	}
	if err := s.answerAsApp(w, r); err != nil {
		s.failPlainly(w, r, err)
	}
}

func (s *Server) answerAsApp(w http.ResponseWriter, r *http.Request) error {
	req, err := s.appRequest(r)
	if err != nil {
		return err
	}
	app, err := apps.Of(s.record.Repo, r.PathValue("app"))
	if err != nil {
		return err
	}
	settings, err := app.Settings()
	if err != nil {
		return err
	}
	reply, err := app.Serve(r.Context(), req)
	if len(reply.Errors) > 0 {
		s.log.Info("an app wrote to its standard error", "app", app.Name, "text", string(reply.Errors[:min(len(reply.Errors), 2000)]))
	}
	if err == nil {
		err = s.dressApp(r, &reply)
	}
	if err != nil {
		return err
	}
	maps.Copy(w.Header(), reply.Header)
	w.Header().Set("Cache-Control", "private, no-cache") // It may depend on who asks.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if !settings.Scripts {
		// The page is on the project's origin, where a script, a form or a hidden frame would act as the visitor.
		own := strings.TrimSuffix(baseURL(r), req.Prefix) + req.Base
		w.Header().Add("Content-Security-Policy", "sandbox allow-same-origin allow-forms allow-popups allow-downloads; "+
			"form-action "+own+" "+own+"/; frame-src 'none'; object-src 'none'")
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // A visitor who has gone cannot be told.
	return nil
}

func (s *Server) appRequest(r *http.Request) (req apps.Request, err error) {
	// An app can change nothing, so a form that is sent to one needs no token.
	caller, err := s.admit(asGet(r))
	if err != nil {
		return req, err
	}
	below := "/app/" + r.PathValue("app")
	_, path, _ := strings.Cut(r.URL.Path, below)
	req = apps.Request{
		Method: r.Method, Query: r.URL.RawQuery, ContentType: r.Header.Get("Content-Type"),
		Prefix: prefixOf(r), Base: prefixOf(r) + Path + below, Path: path,
		Login: caller.Login, Letters: caller.Letters, Next: release.IsPreview(r.Context()),
	}
	if req.Next {
		req.Base = req.Prefix + nextPath + below
		if err := mayPreview(caller); err != nil {
			return req, err
		}
	}
	if req.Body, err = io.ReadAll(io.LimitReader(r.Body, apps.MaxBody+1)); err != nil || len(req.Body) > apps.MaxBody {
		return req, tool.Errorf(tool.Invalid, "the request's body is cut short, or larger than the limit of %s", protocol.Size(apps.MaxBody))
	}
	return req, nil
}
