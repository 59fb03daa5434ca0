// Package fuzztest gives a fuzz function the same made-up inputs every time.
//
// Go's fuzzer cannot do that, even from a fixed seed: it hands out work in slices of time, and steers by
// coverage, which differs from run to run. So CI varies the seeds with this package, and `make fuzz`
// uses Go's fuzzer, which finds more.
package fuzztest

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
)

// variable holds how many variants of each seed to try. If it is not set, only the seeds are.
const variable = "OCX_FUZZ_VARIANTS"

// Varied wraps the function for [testing.F.Fuzz], so that it is called with variants of each seed too.
// They depend on nothing but that seed.
func Varied[F any](target F) F {
	setting := os.Getenv(variable)
	if setting == "" {
		return target
	}
	call := reflect.ValueOf(target)
	return reflect.MakeFunc(call.Type(), func(args []reflect.Value) []reflect.Value {
		t := args[0].Interface().(*testing.T)
		count, err := strconv.Atoi(setting)
		if err != nil {
			t.Fatalf("%s must be a number: %v", variable, err)
		}
		seed := args[1:]
		dice := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(literal(seed)))))
		passed := try(t, "seed", call, seed)
		for n := 0; passed && n < count; n++ {
			passed = try(t, strconv.Itoa(n), call, variant(dice, seed))
		}
		return nil
	}).Interface().(F)
}

// try calls target in a subtest, and prints the input if that fails or panics.
func try(t *testing.T, name string, target reflect.Value, input []reflect.Value) (passed bool) {
	passed = t.Run(name, func(t *testing.T) {
		defer func() {
			if cause := recover(); cause != nil {
				t.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		args := []reflect.Value{reflect.ValueOf(t)}
		for _, value := range input {
			args = append(args, clone(value))
		}
		target.Call(args)
	})
	if !passed {
		t.Logf("To keep this input as a seed: f.Add(%s)", literal(input))
	}
	return passed
}

// clone keeps a target that writes to its bytes from changing the inputs after it.
func clone(value reflect.Value) reflect.Value {
	if value.Kind() != reflect.Slice {
		return value
	}
	return reflect.ValueOf(append([]byte{}, value.Bytes()...))
}

// literal returns an input as Go source.
func literal(input []reflect.Value) string {
	var args []string
	for _, value := range input {
		switch value.Kind() {
		case reflect.String:
			args = append(args, strconv.Quote(value.String()))
		case reflect.Slice:
			args = append(args, fmt.Sprintf("[]byte(%q)", value.Bytes()))
		default:
			args = append(args, fmt.Sprintf("%s(%v)", value.Type(), value))
		}
	}
	return strings.Join(args, ", ")
}
