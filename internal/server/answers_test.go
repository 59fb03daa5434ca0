package server

import (
	"io"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

// serveSizes answers /N with that many MiB, and holds up to 5 MiB.
func serveSizes(t *testing.T) pipes {
	return servePipes(t, &http.Server{Handler: pacedAnswers(5*largeBody, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Path[1:])
		_, _ = w.Write(make([]byte, size*largeBody))
	}))})
}

// fetch asks for an answer, and returns what reads the rest of it, resting before each MiB.
func fetch(l pipes, size int) (whole func(rest time.Duration) bool) {
	response, err := get(l.dial(), "/"+strconv.Itoa(size)) //nolint:bodyclose // The server closes the pipe.
	return func(rest time.Duration) bool {
		for err == nil {
			time.Sleep(rest)
			_, err = io.CopyN(io.Discard, response.Body, largeBody)
		}
		return err == io.EOF //nolint:errorlint // A reader returns it bare.
	}
}

func TestAReaderMustKeepUp(t *testing.T) {
	for rest, want := range map[time.Duration]bool{largePace / 4: true, 2 * largePace: false} {
		synctest.Test(t, func(t *testing.T) {
			if whole := fetch(serveSizes(t), 8)(rest); whole != want {
				t.Errorf("with %v for each MiB, the answer is whole: %v", rest, whole)
			}
		})
	}
}

func TestUnsentAnswersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := serveSizes(t)
		held := fetch(l, 3)
		for size, want := range map[int]bool{1: true, 2: true, 3: false} {
			if whole := fetch(l, size)(0); whole != want {
				t.Errorf("beside 3 MiB, an answer of %d is whole: %v", size, whole)
			}
		}
		if !held(0) || !fetch(l, 6)(0) {
			t.Error("the first answer, or one that is alone, is cut off")
		}
	})
}
