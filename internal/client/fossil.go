package client

import (
	"errors"
	"net/http"
	"strings"

	"ocx/internal/fossil/xfer"
	"ocx/internal/tool"
)

// Fossil hands a CGI no Authorization header, but it passes cookies on. So a signed request has one of these too.
const (
	// TokenCookie holds a run's token.
	TokenCookie = "ocx-token" //nolint:gosec // It is a name.
	// BasicCookie says that a password was sent, so that one which Fossil ignored does not pass for none.
	BasicCookie = "ocx-basic"
)

// Fossil answers a body of its own sync types itself, whatever the path. On the way to the write door
// they go by another name.
const (
	fossilType  = "application/x-fossil"
	wrappedType = "application/x-ocx-sync"
)

// WrapSyncType returns the type under which a body of one of Fossil's sync types is sent to OCX.
func WrapSyncType(contentType string) string {
	return strings.Replace(contentType, fossilType, wrappedType, 1)
}

// UnwrapSyncType undoes [WrapSyncType].
func UnwrapSyncType(contentType string) string {
	return strings.Replace(contentType, wrappedType, fossilType, 1)
}

func addCookie(request *http.Request, name, value string) {
	request.Header.Add("Cookie", name+"="+value)
}

// errFirstRequests is how Fossil fails one of two requests that are the first at an address. It has not
// started the CGI, so the call can be made again.
var errFirstRequests = errors.New("two first requests to Fossil met; try again")

// fromFossil explains what a plain Fossil answers in place of its CGI. For any other response it returns nil.
func (c *Client) fromFossil(response *http.Response, body []byte) error {
	switch {
	case xfer.FirstRequestsMet(body): // 2.21 says it with 400, and 2.27 with 200.
		return tool.Errorf(tool.Unavailable, "%w", errFirstRequests)
	case response.StatusCode == http.StatusUnauthorized && len(body) == 0 && c.credentials.Login != "":
		return tool.Errorf(tool.Unauthenticated, "Fossil at %s does not know the login %q with that password", c.URL(), c.credentials.Login).
			WithFix("give --credentials FILE with the password itself; a plain Fossil does not take the hash that a clone saves")
	case response.StatusCode == http.StatusOK && len(body) == 0:
		return tool.Errorf(tool.Unavailable, "%s gave an empty answer, as Fossil does when its CGI dies; the call may have taken effect", c.URL()).
			WithFix("read Fossil's standard error, and check that the owner of the repository's file can run ocx2-cgi")
	case response.StatusCode == http.StatusNotFound:
		return tool.Errorf(tool.Setup, "%s answered (%s), but not as an OCX server does", c.URL(), response.Status).
			WithFix("check the project's address, which in a list of repositories ends in its name. Under a plain Fossil, " +
				"run ocx adopt REPOSITORY --ext FOLDER, and give fossil server that folder's absolute path as --extroot, and as root --nojail")
	}
	return nil
}
