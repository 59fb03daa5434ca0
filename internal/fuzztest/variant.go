package fuzztest

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
)

// awkward holds pieces that parsers tend to get wrong.
var awkward = []string{
	"\x00", "\n", "\r\n", "\t", " ", "\x1b[", "\xff", "\xc3", "é", "\u2028", "\U0001F600",
	`"`, `'`, "`", "```", `\`, "/", "..", "*", "$$", "%", "<", ">", "&", "#", ":", ",", "=", "@", "-",
	"{", "}", "[", "]", "(", ")", "null", "0", "-1", "2147483648", "99999999999999999999",
}

// variant returns an input with up to four changes.
func variant(dice *rand.Rand, seed []reflect.Value) []reflect.Value {
	input := slices.Clone(seed)
	for range 1 + dice.IntN(4) {
		i := dice.IntN(len(input))
		input[i] = change(dice, input[i])
	}
	return input
}

func change(dice *rand.Rand, old reflect.Value) reflect.Value {
	value := reflect.New(old.Type()).Elem()
	number := dice.Uint64() >> dice.IntN(64) // Small ones are as likely as large ones.
	switch {
	case old.Kind() == reflect.String:
		value.SetString(string(edit(dice, []byte(old.String()))))
	case old.Kind() == reflect.Slice:
		value.SetBytes(edit(dice, old.Bytes()))
	case old.Kind() == reflect.Bool:
		value.SetBool(!old.Bool())
	case old.CanUint():
		value.SetUint(number)
	case old.CanInt():
		value.SetInt(int64(number))
	default:
		value.SetFloat(dice.NormFloat64() * float64(number))
	}
	return value
}

// edit returns a copy of text with one short stretch changed, or with its end cut off.
func edit(dice *rand.Rand, text []byte) []byte {
	start := dice.IntN(len(text) + 1)
	end := start + dice.IntN(min(len(text)-start, 16)+1)
	before, stretch, after := text[:start], text[start:end], text[end:]
	switch dice.IntN(7) {
	case 0:
		return slices.Concat(before, after)
	case 1:
		return slices.Clone(before)
	case 2:
		return slices.Concat(before, bytes.Repeat(stretch, 2+dice.IntN(8)), after)
	case 3:
		elsewhere := dice.IntN(len(text) + 1)
		return slices.Concat(text[:elsewhere], stretch, text[elsewhere:])
	case 4:
		return slices.Concat(before, []byte{byte(dice.Uint32())}, text[min(start+1, len(text)):])
	case 5:
		return slices.Concat(before, []byte(awkward[dice.IntN(len(awkward))]), after)
	default:
		return slices.Concat(before, []byte(awkward[dice.IntN(len(awkward))]), stretch, after)
	}
}
