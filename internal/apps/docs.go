package apps

import (
	"archive/zip"
	"cmp"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// frontPage is the file that stands for its folder.
const frontPage = "index.html"

// isDocs reports whether a release's file is a ZIP archive, and so no program.
func isDocs(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [2]byte
	_, err = io.ReadFull(f, magic[:])
	return err == nil && string(magic[:]) == "PK"
}

// serveDoc answers with one file of an archive of docs.
func serveDoc(archive string, req Request) (Reply, error) {
	if !strings.ContainsRune(req.Letters, 'o') {
		kind := tool.Refused
		if req.Login == "" {
			kind = tool.Unauthenticated
		}
		return Reply{}, tool.Errorf(kind, "reading this project's docs takes a login with the capability o")
	}
	if req.Method == http.MethodPost {
		return Reply{}, tool.Errorf(tool.Invalid, "docs can only be read")
	}
	name, content, err := readDoc(archive, strings.Trim(req.Path, "/"))
	if err != nil {
		return Reply{}, err
	}
	// A page's relative links start from its folder, so a folder's address must end in a slash.
	if name != strings.Trim(req.Path, "/") && !strings.HasSuffix(req.Path, "/") {
		location := url.URL{Path: req.Base + req.Path + "/"}
		return Reply{Status: http.StatusFound, Header: http.Header{"Location": {location.String()}}}, nil
	}
	media := cmp.Or(mime.TypeByExtension(path.Ext(name)), http.DetectContentType(content))
	return Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {media}}, Body: content}, nil
}

// readDoc returns the name and content of a file of an archive, or of a folder's front page.
func readDoc(archive, name string) (string, []byte, error) {
	docs, err := zip.OpenReader(archive)
	if err != nil {
		return "", nil, err
	}
	defer docs.Close()
	info, err := fs.Stat(docs, cmp.Or(name, "."))
	if err == nil && info.IsDir() {
		name = path.Join(name, frontPage)
		info, err = fs.Stat(docs, name)
	}
	if err != nil {
		return "", nil, tool.Errorf(tool.NotFound, "the docs have no file %.200q", name)
	}
	// The reader fails on more than the stated size.
	if size := info.Size(); size < 0 || size > maxOutput {
		return "", nil, tool.Errorf(tool.Invalid, "%.200q is larger than the limit of %s", name, protocol.Size(maxOutput))
	}
	content, err := fs.ReadFile(docs, name)
	return name, content, err
}
