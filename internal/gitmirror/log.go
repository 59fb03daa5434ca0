package gitmirror

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// A commit is what a check-in needs to know of one.
type commit struct {
	id, author, message string
	parents             []string
	date                time.Time
	changes             []change // from its first parent
}

// A change is the new state of one path.
type change struct {
	path, mode, object string
	oldMode            string
	from               string // the path that it was renamed from
}

// rawDiff are the options for the output that readChange reads.
var rawDiff = []string{"-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none"}

// eachCommit calls use for each of the commits, in the order given.
func (g git) eachCommit(ctx context.Context, ids []string, use func(commit) error) error {
	if len(ids) == 0 {
		return nil
	}
	// Looking for renames takes time by the square of the files that came and went.
	p, err := g.start(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), append([]string{"log", "--stdin", "--no-walk=unsorted",
		"--root", "--diff-merges=first-parent", "-M", "-l200", "--encoding=UTF-8", "--format=%H %P%x00%an <%ae>%x00%ct%x00%B"}, rawDiff...)...)
	if err != nil {
		return err
	}
	for range ids {
		c, err := readCommit(p.out)
		if err != nil {
			return cmp.Or(p.close(), fmt.Errorf("reading git's log: %w", err))
		}
		if err := use(c); err != nil {
			_ = p.close() // It fails for having lost its reader.
			return err
		}
	}
	return p.close()
}

func readCommit(r *bufio.Reader) (c commit, err error) {
	var fields [4]string
	for i := range fields {
		if fields[i], err = readField(r); err != nil {
			return c, err
		}
	}
	ids := strings.Fields(fields[0])
	if len(ids) == 0 {
		return c, errors.New("a commit has no hash")
	}
	seconds, _ := strconv.ParseInt(fields[2], 10, 64) // Git keeps commits whose dates are nonsense.
	c = commit{id: ids[0], parents: ids[1:], author: fields[1], date: time.Unix(max(seconds, 0), 0), message: fields[3]}
	c.changes, err = readChanges(r)
	return c, err
}

// readChanges reads up to the next thing that is no change.
func readChanges(r *bufio.Reader) (changes []change, err error) {
	for {
		next, err := r.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return changes, nil
		case err != nil:
			return nil, err
		case next == ':':
			c, err := readChange(r)
			if err != nil {
				return nil, err
			}
			changes = append(changes, c)
		case next != '\n' && next != 0:
			return changes, r.UnreadByte()
		}
	}
}

func readChange(r *bufio.Reader) (c change, err error) {
	head, err := readField(r)
	words := strings.Fields(head) // two modes, two objects and a status
	if err != nil || len(words) != 5 {
		return c, cmp.Or(err, fmt.Errorf("%.80q is no change", head))
	}
	c = change{oldMode: words[0], mode: words[1], object: words[3]}
	if c.path, err = readField(r); err == nil && words[4][0] == 'R' {
		c.from = c.path
		c.path, err = readField(r)
	}
	return c, err
}

func readField(r *bufio.Reader) (string, error) {
	field, err := r.ReadString(0)
	return strings.TrimSuffix(field, "\x00"), err
}

// maxFile bounds an imported file. It is in memory several times over on its way into Fossil.
const maxFile = 256 << 20

var errTooLarge = errors.New("the file is too large")

// readBlob asks "git cat-file --batch" for a file's content.
func readBlob(p *pipe, object string) ([]byte, error) {
	fmt.Fprintln(p.in, object)
	if err := p.in.Flush(); err != nil {
		return nil, err
	}
	head, err := p.out.ReadString('\n')
	_, digits, _ := strings.Cut(strings.TrimSpace(head), " blob ")
	size, sizeErr := strconv.Atoi(digits)
	if err != nil || sizeErr != nil {
		return nil, fmt.Errorf("git cannot read the file %s", object)
	}
	if size > maxFile {
		_, err := p.out.Discard(size + 1)
		return nil, cmp.Or(err, errTooLarge)
	}
	content := make([]byte, size+1) // A line break follows it.
	_, err = io.ReadFull(p.out, content)
	return content[:size], err
}
