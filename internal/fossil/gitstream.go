package fossil

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A streamCommit is what a tag needs to know of a commit in git's export.
type streamCommit struct{ mark, committer string }

// rewrite copies the output of "git fast-export --show-original-ids", with each commit moved to its
// branch in branchOf. It ends with a tag for each ref that Fossil would otherwise forget.
func rewrite(dst io.Writer, src io.Reader, branchOf map[string]string, refs []gitRef) error {
	in, out := bufio.NewReader(src), bufio.NewWriter(dst)
	commits := map[string]streamCommit{}
	var inCommit bool // between a commit's first line and its id
	var id, mark string
	for {
		line, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) && line == "" {
			break
		}
		if err != nil {
			return fmt.Errorf("reading git's export: %w", err)
		}
		switch verb, arg, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); {
		case verb == "commit":
			inCommit = true
			continue
		case verb == "mark" && inCommit:
			mark = arg
			continue
		case verb == "original-oid" && inCommit:
			id, inCommit = arg, false
			line = fmt.Sprintf("commit refs/heads/%s\nmark %s\n", branchOf[id], mark)
		case verb == "original-oid":
			continue
		case verb == "committer":
			commits[id] = streamCommit{mark, arg}
		case verb == "data":
			if err := copyData(out, in, arg); err != nil {
				return err
			}
			continue
		}
		if _, err := out.WriteString(line); err != nil {
			return err
		}
	}
	for _, ref := range refs {
		c, ok := commits[ref.commit]
		if kept := ref.annotated || (ref.branch && branchOf[ref.commit] == ref.name); ok && !kept {
			fmt.Fprintf(out, "tag %s\nfrom %s\ntagger %s\ndata 0\n", ref.name, c.mark, c.committer)
		}
	}
	return out.Flush()
}

// copyData passes on a file or a message unread, since its lines may look like commands.
func copyData(out io.Writer, in io.Reader, size string) error {
	n, err := strconv.ParseInt(size, 10, 32)
	if err != nil {
		return fmt.Errorf("git's history has a file of %s bytes, and Fossil takes less than 2 GiB", size)
	}
	fmt.Fprintf(out, "data %d\n", n)
	_, err = io.CopyN(out, in, n)
	return err
}
