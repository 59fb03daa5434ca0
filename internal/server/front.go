package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"ocx/internal/fossil"
)

// A Front puts projects on one socket. It makes each request look as it did when it left its sender,
// whatever proxy it came through, so nothing behind it needs to know of one.
type Front struct {
	Projects map[string]*Server // by name; or only one, under ""
	URL      *url.URL           // how the world reaches the socket; nil if as each request says
	Proxies  []netip.Prefix     // those whose X-Forwarded-For is believed
	Log      *slog.Logger
}

// Handler answers each project under the URL's path and its name. A proxy may cut that path off or not.
func (f Front) Handler() http.Handler {
	mux, top := http.NewServeMux(), ""
	if f.URL != nil {
		top = f.URL.Path
	}
	paths := map[string]http.Handler{}
	for _, kept := range []string{"", top} {
		for name, s := range f.Projects {
			below := strings.TrimSuffix("/"+name, "/")
			paths[kept+below] = f.mount(s, kept+below, top+below)
		}
	}
	for name, s := range f.Projects {
		prefix := strings.TrimSuffix(top+"/"+name, "/")
		routeDiscovery(mux, prefix, f.mount(s, "", prefix))
	}
	for path, project := range paths {
		mux.Handle(path+"/", project)
		if path != "" { // A redirect would lose the body of a sync.
			mux.Handle(path, project)
		}
	}
	return mux
}

// mount serves a project whose requests come under one path, and which the world knows under prefix.
func (f Front) mount(s *Server, under, prefix string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(fossil.WithPrefix(r.Context(), prefix))
		r.URL.Path, r.URL.RawPath = cmp.Or(strings.TrimPrefix(r.URL.Path, under), "/"), strings.TrimPrefix(r.URL.RawPath, under)
		r.RemoteAddr = f.sender(r)
		if f.URL != nil {
			r.Host = f.URL.Host
			if f.URL.Scheme == "https" && r.TLS == nil {
				r.TLS = &tls.ConnectionState{HandshakeComplete: true} // as net/http/cgi does
			}
		}
		s.ServeHTTP(w, r)
	})
}

// sender returns the nearest address that is no trusted proxy's. What lies beyond it, it could have made up.
func (f Front) sender(r *http.Request) string {
	from, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		address, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(f.Proxies, func(p netip.Prefix) bool { return p.Contains(from.Addr().Unmap()) }) {
			break
		}
		from = netip.AddrPortFrom(address, 0)
	}
	return from.String()
}

// Serve answers requests and keeps the projects' records settled until ctx ends. It then closes the
// listener, cuts the long polls short, and finishes the other calls.
func (f Front) Serve(ctx context.Context, l net.Listener) error {
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	for _, s := range f.Projects {
		s.keep(working, &background)
	}
	d := &drain{leaving: ctx, until: map[net.Conn]time.Time{}}
	c := newCrowd(maxCrowd, f.Log)
	web := &http.Server{
		Handler:           c.handler(d.handler(pacedAnswers(maxUnsent, f.Handler()))),
		ConnState:         func(conn net.Conn, state http.ConnState) { c.track(conn, state); d.track(conn, state) },
		BaseContext:       func(net.Listener) context.Context { return working },
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(f.Log.Handler(), slog.LevelWarn),
	}
	defer web.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	if err := web.Serve(l); ctx.Err() == nil {
		return err
	}
	d.wait()
	stop()
	// A call that outlasted the grace gets a moment to say that it was cut off, and is safe to repeat.
	moment, over := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer over()
	_ = web.Shutdown(moment) // Close ends what is left.
	return nil
}
