package artifact

import "bytes"

// Resembles reports whether Fossil might take content for an artifact. If not, it is a plain file.
//
// It asks only for what every artifact has: a card or a signature's header first, a newline last, and
// a Z card on some line. It does not check the sum, because Fossil skips that check when certain
// bytes follow the Z card.
func Resembles(content []byte) bool {
	if !StartsLikeOne(content) || !bytes.HasSuffix(content, []byte("\n")) {
		return false
	}
	for line := range bytes.Lines(content) {
		if sum, ok := bytes.CutPrefix(line, []byte("Z ")); ok && len(sum) == md5Len+1 && isAnyHex(string(sum[:md5Len])) {
			return true
		}
	}
	return false
}

// StartsLikeOne reports whether content with these first 64 bytes could be one that [Resembles] an artifact.
func StartsLikeOne(start []byte) bool {
	startsWithCard := len(start) > 2 && 'A' <= start[0] && start[0] <= 'Z' && start[1] == ' '
	return startsWithCard || isSigned(start)
}

// Unsigned returns the text inside a clear-signed message, and any other content as it is. It checks
// no signature. Use it to read a check-in that Fossil has already accepted, not to judge a new one.
func Unsigned(content []byte) []byte {
	if !isSigned(content) {
		return content
	}
	for line := range bytes.Lines(content) {
		content = content[len(line):]
		if string(line) == "\n" || string(line) == "\r\n" {
			break
		}
	}
	if end := bytes.LastIndex(content, []byte("\n-----BEGIN ")); end >= 0 {
		return content[:end+1]
	}
	return content
}

func isSigned(content []byte) bool {
	return bytes.HasPrefix(content, []byte("-----BEGIN PGP SIGNED MESSAGE-----")) ||
		bytes.HasPrefix(content, []byte("-----BEGIN SSH SIGNED MESSAGE-----"))
}
