package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"short": protocol.Short, "title": record.Title, "age": tool.Age, "join": strings.Join, "hasPrefix": strings.HasPrefix, "fields": strings.Fields,
		"sentence": sentence, "count": count, "plural": plural, "seconds": seconds, "tokens": spent, "visible": visible,
		"standing": standing, "hue": hue, "initial": initial, "lines": diffLines, "groups": groups,
	}).ParseFS(files, "templates/*.html"))
})

// A scope is what a template sees: the page, and the value at hand.
type scope struct {
	*page
	It any
}

// With returns a scope for another template.
func (p *page) With(it any) scope { return scope{p, it} }

// render writes a view inside the layout.
func render(w *bytes.Buffer, p *page, v view) error {
	var content strings.Builder
	if err := templates().ExecuteTemplate(&content, v.Template, p.With(v.Data)); err != nil {
		return err
	}
	return templates().ExecuteTemplate(w, "layout", p.With(args{"View": v, "Content": template.HTML(content.String()), "Bare": p.given.Has("_bare")}))
}

var assetsVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // The pattern is well formed, and embedded files can be read.
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

// Asset returns the address of a script or a style sheet. It changes when they do.
func (p *page) Asset(name string) string { return p.Link("assets/"+name, "v", assetsVersion()) }

// ServeAsset answers with the script or style sheet that the path value "file" names.
func ServeAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("file"))
}
