//go:build toolchains

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

func TestJavaAndMavenWork(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	const project = "<project><modelVersion>4.0.0</modelVersion>%s<packaging>pom</packaging></project>"
	const parent = "<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>"
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".pom") {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, project, parent)
	}))
	defer repository.Close()
	child := fmt.Sprintf(project, "<parent>"+parent+"</parent><artifactId>child</artifactId>"+
		"<repositories><repository><id>central</id><url>"+repository.URL+"</url></repository></repositories>")
	const source = `class A { public static void main(String[] a) throws Exception {
		java.net.InetAddress.getLocalHost(); javax.net.ssl.SSLContext.getDefault(); System.out.println("uuid " + java.util.UUID.randomUUID().version()); } }`
	script := `echo '` + source + `' >A.java && java A.java && echo '` + child + `' >pom.xml && mvn --batch-mode validate`
	out := p.Output(p.Send(p.Shell(script, `sandbox.network={"allow":["`+repository.Listener.Addr().String()+`"]}`)))
	ocxtest.Contains(t, out, "uuid 4", "BUILD SUCCESS")
}

func TestChromiumDrawsText(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	// With no font, a page of text looks like an empty one.
	p.Output(p.Send(p.Shell(ownServer + `shoot() { chromium --headless --screenshot=$1 $2; }
		shoot text.png http://localhost:3000 && shoot empty.png data:text/plain, && ! cmp text.png empty.png &&
		chromium --headless --dump-dom http://localhost:3000 | grep own`)))
}

func TestADebuggerStopsAProgram(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	out := p.Output(p.Send(p.Shell(`gdb --batch -ex 'catch syscall write' -ex run -ex continue -ex continue --args /bin/echo done 2>&1`)))
	ocxtest.Contains(t, out, "call to syscall write", "exited normally")
	if strings.Contains(out, "not permitted") {
		t.Errorf("the debugger was refused something:\n%s", out)
	}
}

func TestOpenSSLMakesACertificate(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	out := p.Output(p.Send(p.Shell(`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -subj /CN=localhost -text`, `process.keep.stdout="16K"`)))
	ocxtest.Contains(t, out, "CA:TRUE")
}

func TestTemporaryFilesMayTakeGigabytes(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.Output(p.Send(p.Shell(`fallocate --length 3G /tmp/large`)))
}
