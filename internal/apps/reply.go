package apps

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
	"unicode"
)

// maxHeader bounds a header's value. Fossil reads a CGI's in pieces of 1,000 bytes, and would take
// the rest of a longer one for another header.
const maxHeader = 900

// passedHeaders are those that an app may set.
var passedHeaders = [...]string{"Content-Type", "Content-Disposition", "Content-Language", "Location", "Retry-After"}

// parseReply reads what a CGI wrote: headers, an empty line, and a body.
func parseReply(output []byte) (Reply, error) {
	rest := bufio.NewReader(bytes.NewReader(output))
	header, err := textproto.NewReader(rest).ReadMIMEHeader()
	if err != nil {
		return Reply{}, errors.New("its answer does not start with headers and an empty line")
	}
	reply := Reply{Status: http.StatusOK, Header: http.Header{}}
	for _, name := range passedHeaders {
		switch value := header.Get(name); {
		case len(value) > maxHeader || strings.ContainsFunc(value, unicode.IsControl):
			return Reply{}, fmt.Errorf("its %s is no text of up to %d bytes", name, maxHeader)
		case value != "":
			reply.Header.Set(name, value)
		}
	}
	// A Fossil that has TH1 docs turned on would run the body, with all of the real repository in reach.
	if strings.HasPrefix(header.Get("Content-Type"), "application/x-th1") {
		return Reply{}, errors.New("its answer is a TH1 script")
	}
	code, _, _ := strings.Cut(header.Get("Status"), " ")
	switch {
	case header.Get("Location") != "":
		reply.Status = http.StatusFound // As Fossil has it. A 307 would send a form on to any page of the project.
	case code != "":
		if reply.Status, _ = strconv.Atoi(code); reply.Status < 200 || reply.Status > 599 {
			return Reply{}, fmt.Errorf("its Status, %.20q, is no number from 200 to 599", code)
		}
	}
	if reply.Body, err = io.ReadAll(rest); len(reply.Body) > 0 && header.Get("Content-Type") == "" {
		return Reply{}, errors.New("its answer has no Content-Type")
	}
	return reply, err
}
