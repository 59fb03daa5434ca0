package checkout

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// maxFile bounds a file that is read whole.
const maxFile = 16 << 20

// resolve returns the name, from the top and with no link in it, that a caller's path means. The file
// need not exist. Every access then goes through c.root, in case a link is made meanwhile.
func (c *Checkout) resolve(given string) (string, error) {
	if strings.ContainsFunc(given, unicode.IsControl) {
		return "", tool.Errorf(tool.Invalid, "the path %.200q holds a control character", given)
	}
	known, rest := filepath.Clean(given), ""
	if !filepath.IsAbs(known) {
		known = filepath.Join(c.Top, known)
	}
	for _, err := os.Lstat(known); err != nil && known != "/"; _, err = os.Lstat(known) {
		known, rest = filepath.Dir(known), filepath.Join(filepath.Base(known), rest)
	}
	known, err := filepath.EvalSymlinks(known)
	if err != nil {
		return "", tool.Errorf(tool.Invalid, "%.200q goes through a link that leads nowhere", given)
	}
	name, err := filepath.Rel(c.Top, filepath.Join(known, rest))
	if err != nil || !filepath.IsLocal(name) {
		return "", tool.Errorf(tool.Refused, "%.200q leads out of the checkout", given).WithFix("give a path from the checkout's root, %s", c.Top)
	}
	for part := name; part != "."; part = filepath.Dir(part) {
		if c.isFossils(part) {
			return "", tool.Errorf(tool.Refused, "%.200q is Fossil's own, and no file of the project", given)
		}
	}
	return name, nil
}

// open opens a regular file. Opened without O_NONBLOCK, a pipe would wait for a writer.
func (c *Checkout) open(name string) (*os.File, fs.FileInfo, error) {
	file, err := c.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, tool.Errorf(tool.NotFound, "the checkout has no file %.200q", name).WithFix("give its path from the checkout's root")
	} else if err != nil {
		return nil, nil, tool.Errorf(tool.Invalid, "%w", err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = tool.Errorf(tool.Invalid, "%.200q is a folder", name).WithFix("name a file in it, or search it with find")
	case !info.Mode().IsRegular():
		err = tool.Errorf(tool.Invalid, "%.200q is no regular file", name)
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}

func (c *Checkout) readFile(name string) ([]byte, error) {
	file, info, err := c.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > maxFile {
		return nil, tool.Errorf(tool.Invalid, "%.200q is larger than the limit of %s", name, protocol.Size(maxFile))
	}
	return io.ReadAll(io.LimitReader(file, info.Size()))
}

// readText returns a file's text as it is stored.
func (c *Checkout) readText(name string) (string, error) {
	data, err := c.readFile(name)
	text := string(data)
	if err == nil && textfile.Check(text) != nil {
		return "", tool.Errorf(tool.Invalid, "%.200q is not UTF-8 text: its %d bytes are binary, or in another encoding", name, len(data)).
			WithFix("if it is text, convert it to UTF-8, for example with iconv")
	}
	return text, err
}

// writeText replaces a file whole, keeping its mode, so that a full disk cannot leave half of it.
func (c *Checkout) writeText(name, text string) error {
	if err := c.root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(name), ".ocx-edit-"+rand.Text())
	err := c.root.WriteFile(draft, []byte(text), 0o666)
	if old, absent := c.root.Stat(name); err == nil && absent == nil {
		err = c.root.Chmod(draft, old.Mode())
	}
	if err == nil {
		err = c.root.Rename(draft, name)
	}
	if err != nil {
		_ = c.root.Remove(draft) // it may never have been made
	}
	return err
}
