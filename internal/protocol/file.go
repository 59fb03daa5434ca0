package protocol

import "strings"

// DecodeFile reads a JSON file that a person wrote, with or without a byte-order mark. It skips no
// key, and an error says where the fault is: by line and column, or by the keys that lead to it.
func DecodeFile(text string, into any) error {
	return decodeStrictly([]byte(strings.TrimPrefix(text, "\uFEFF")), into)
}
