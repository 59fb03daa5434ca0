package artifact

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha3"
	"encoding/hex"
	"hash"
	"strings"
)

// The lengths of hashes, in hexadecimal digits.
const (
	md5Len  = 32
	sha1Len = 40
	sha3Len = 64
)

// Hash returns the name that Fossil gives to new content: its SHA3-256 sum.
func Hash(content []byte) string {
	sum := sha3.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Matches reports whether hash names content, by SHA3-256 or by the SHA-1 of older repositories.
func Matches(hash string, content []byte) bool {
	if len(hash) == sha1Len {
		sum := sha1.Sum(content)
		return hash == hex.EncodeToString(sum[:])
	}
	return hash == Hash(content)
}

// HasherFor returns the kind of hash that a name was made with, for content that comes in parts.
func HasherFor(name string) hash.Hash {
	if len(name) == sha1Len {
		return sha1.New()
	}
	return sha3.New256()
}

// IsHash reports whether s is a full hash of either length, in lower case.
func IsHash(s string) bool { return isHex(s, sha1Len) || isHex(s, sha3Len) }

func isHex(s string, length int) bool {
	return len(s) == length && strings.Trim(s, "0123456789abcdef") == ""
}

// isAnyHex is Fossil's own test, which takes either case and any length.
func isAnyHex(s string) bool { return strings.Trim(s, "0123456789abcdefABCDEF") == "" }

// zCard returns the card that must follow the given ones.
func zCard(cards []byte) string {
	sum := md5.Sum(cards)
	return "Z " + hex.EncodeToString(sum[:]) + "\n"
}
