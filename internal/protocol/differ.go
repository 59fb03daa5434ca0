package protocol

import (
	"reflect"
	"strings"
)

// Difference returns the path of the first key in which two sets of layers differ, or "".
func Difference(a, b Layers) string {
	left, _ := decodeJSON(marshal(a), 1) // Layers that were read can be read again.
	right, _ := decodeJSON(marshal(b), 1)
	if left == nil || right == nil {
		return "the layers"
	}
	return strings.TrimPrefix(difference(left, right), ".")
}

func difference(a, b any) string {
	left, _ := a.(map[string]any)
	right, _ := b.(map[string]any)
	first := ""
	for _, side := range []map[string]any{left, right} {
		for key := range side {
			if (first == "" || key < first) && !reflect.DeepEqual(left[key], right[key]) {
				first = key
			}
		}
	}
	if first == "" {
		return ""
	}
	return "." + first + difference(left[first], right[first])
}
