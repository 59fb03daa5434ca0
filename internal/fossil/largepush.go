package fossil

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zlib"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
)

// errOverLimit means that a push holds a file larger than [WebOptions.MaxFile].
var errOverLimit = errors.New("a file is over the limit")

// storeLargeFilesOf does for an ordinary client's push what [Repo.StoreLargeFile] does for ours. Fossil
// then gets the same request, finds those files stored, and holds the lock only to check their hashes.
// A request that is not plainly a signed push by someone who may push is left for Fossil to judge.
func (r *Repo) storeLargeFilesOf(ctx context.Context, req *http.Request, body *spool, address string, maxFile int64) error {
	if !xfer.IsCompressed(req.Header.Get("Content-Type")) || xfer.StatedSize(body.head.Bytes()) < LargeFile {
		return nil
	}
	login, files, err := r.largeFilesOf(ctx, body, maxFile)
	defer func() {
		for _, f := range files {
			f.packed.close()
		}
	}()
	if errors.Is(err, errOverLimit) {
		return err
	}
	if err != nil {
		return nil
	}
	for _, f := range files {
		if _, err := r.storePacked(ctx, login, address, f); err != nil {
			return err
		}
	}
	return nil
}

// largeFilesOf reads a compressed request a part at a time, and returns who signed it and its large plain files.
func (r *Repo) largeFilesOf(ctx context.Context, body *spool, maxFile int64) (login string, files []packedFile, err error) {
	packed := body.reader()
	if _, err := io.CopyN(io.Discard, packed, xfer.SizeBytes); err != nil {
		return "", nil, err
	}
	inflated, err := zlib.NewReader(packed)
	if err != nil {
		return "", nil, err
	}
	request := bufio.NewReader(io.LimitReader(inflated, maxBody))
	first, err := readCard(request)
	if err != nil {
		return "", nil, err
	}
	login, err = r.pusherOf(ctx, first)
	if err != nil {
		return "", nil, err
	}

	signed := sha1.New()
	tail := bufio.NewReader(io.TeeReader(request, signed))
	pushes := false
	for {
		words, err := readCard(tail)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", files, err
		}
		switch {
		case len(words) == 0:
		case words[0] == "push":
			pushes = len(words) == 3 && words[2] == r.projectCode
		case words[0] == "file" && pushes && (len(words) == 3 || len(words) == 4):
			file, err := r.readFileCard(tail, words, maxFile)
			if err != nil {
				return "", files, err
			}
			if file.packed != nil {
				files = append(files, file)
			}
		case words[0] == "file", words[0] == "cfile", words[0] == "uvfile", words[0] == "config", words[0] == "private":
			return "", files, errors.New("it is no plain push")
		}
	}
	if nonce := first[2]; nonce != fmt.Sprintf("%x", signed.Sum(nil)) {
		return "", files, errors.New("the login card signs another request")
	}
	return login, files, nil
}

// readCard returns the words of the next line. It fails at one that is longer than the reader's buffer.
func readCard(from *bufio.Reader) ([]string, error) {
	line, err := from.ReadSlice('\n')
	return strings.Fields(string(line)), err
}

// pusherOf returns the login of a login card, if it was made with that user's password and the user may push.
func (r *Repo) pusherOf(ctx context.Context, card []string) (string, error) {
	if len(card) != 4 || card[0] != "login" {
		return "", ErrBadLogin
	}
	login, nonce, signature := artifact.Unescape(card[1]), card[2], card[3]
	secret, err := value[string](ctx, r.read, `SELECT pw FROM user WHERE login = ? AND length(pw) > 0`, login)
	if err != nil {
		return "", err
	}
	user, err := r.User(ctx, login)
	if err != nil {
		return "", err
	}
	signs := subtle.ConstantTimeCompare([]byte(signature), []byte(xfer.Signature(nonce, secret))) == 1
	if !signs || isCategory(login) || !user.Letters.Any("i") {
		return "", ErrBadLogin
	}
	return login, nil
}

// readFileCard reads the payload of a file card. It packs a large plain file, and passes over any other.
func (r *Repo) readFileCard(from *bufio.Reader, words []string, maxFile int64) (packedFile, error) {
	size, err := strconv.ParseUint(words[len(words)-1], 10, 31)
	if err != nil {
		return packedFile{}, err
	}
	start, _ := from.Peek(64) // Reading meets any error again.
	isDelta := len(words) == 4
	fileSize := int64(size)
	if isDelta {
		fileSize = artifact.DeltaSize(start)
	}
	if maxFile > 0 && fileSize > maxFile {
		return packedFile{}, errOverLimit
	}
	if isDelta || size < LargeFile || artifact.StartsLikeOne(start) {
		_, err := from.Discard(int(size))
		return packedFile{}, err
	}
	return r.pack(words[1], fileSize, from)
}
