package redact

import (
	"io"
	"slices"
)

const (
	// minWrap is how many base64 digits must end a line for it to count as wrapped.
	minWrap = 16

	// piece is how much of a large write is in memory at once.
	piece = 64 << 10
)

// A stream redacts what is written to it. All its positions are indexes of text.
type stream struct {
	*automaton
	w   io.Writer
	err error

	text    []byte // what may still be needed of the input
	done    int    // text[:done] has been written or removed
	state   state
	breaks  []int  // line breaks that were read in the course of a possible match
	inARow  int    // how many of them the latest run has
	matches []span // not yet marked; in order, and none overlaps another
	out     []byte
}

type span struct{ start, end int }

func (s *stream) Write(p []byte) (n int, err error) {
	for part := range slices.Chunk(p, piece) {
		from := len(s.text)
		s.text = append(s.text, part...)
		s.scan(from)
		if err := s.release(s.back(len(s.text), s.nodes[s.state].depth)); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

func (s *stream) Close() error {
	s.state = root
	return s.release(len(s.text))
}

func (s *stream) scan(from int) {
	text, at := s.text, s.state
	for i := from; i < len(text); i++ {
		c := text[i]
		switch {
		case at == root:
			if at = s.starts[c]; at == root {
				continue
			}
		case isBreak(c):
			at = s.overBreak(at, i)
			continue
		default:
			at = s.step(at, c)
		}
		if length := s.nodes[at].match; length > 0 {
			s.found(span{s.back(i+1, length), i + 1})
			at = s.open(at)
		}
	}
	s.state = at
}

// overBreak returns the state after the line break at i.
func (s *stream) overBreak(at state, i int) state {
	s.breaks = append(s.breaks, i)
	if isBreak(s.text[i-1]) {
		if s.inARow++; s.inARow > s.maxBreaks {
			return root
		}
		return at
	}
	s.inARow = 1
	if i >= minWrap && !slices.ContainsFunc(s.text[i-minWrap:i], func(c byte) bool { return !isBase64(c) }) {
		return at
	}
	return s.nodes[at].overBreak
}

// back returns where the last n bytes before end begin, not counting line breaks.
func (s *stream) back(end int, n int32) int {
	start := end - int(n)
	for _, i := range slices.Backward(s.breaks) {
		if i < start {
			break
		}
		start--
	}
	return start
}

// found adds a match, which ends after all the others.
func (s *stream) found(match span) {
	for n := len(s.matches); n > 0 && s.matches[n-1].end > match.start; n-- {
		match.start = min(match.start, s.matches[n-1].start)
		s.matches = s.matches[:n-1]
	}
	s.matches = append(s.matches, match)
}

// release writes what is settled, given that no later match can start before hold.
func (s *stream) release(hold int) error {
	s.out = s.out[:0]
	marked := 0
	for ; marked < len(s.matches) && s.matches[marked].start <= hold; marked++ {
		match := s.matches[marked]
		if match.start >= s.done { // else it prolongs a match whose mark is out
			s.out = append(append(s.out, s.text[s.done:match.start]...), Mark...)
		}
		s.done = match.end
	}
	s.matches = slices.Delete(s.matches, 0, marked)
	if s.done < hold {
		s.out = append(s.out, s.text[s.done:hold]...)
		s.done = hold
	}
	s.forget(max(0, hold-minWrap))
	if s.err == nil && len(s.out) > 0 {
		_, s.err = s.w.Write(s.out)
	}
	return s.err
}

// forget drops the first n bytes of text.
func (s *stream) forget(n int) {
	if n == 0 {
		return
	}
	s.text = s.text[:copy(s.text, s.text[n:])]
	s.done -= n
	s.breaks = slices.DeleteFunc(s.breaks, func(i int) bool { return i < n })
	for i := range s.breaks {
		s.breaks[i] -= n
	}
	for i := range s.matches {
		s.matches[i].start -= n
		s.matches[i].end -= n
	}
}
