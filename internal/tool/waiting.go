package tool

import "context"

type cutKey struct{}

// CutWaitsShort returns a context for one call. Once leaving has ended, the context ends too, but only
// when the call is [Waiting]. So a server that leaves can finish its work, and not sit out long polls.
func CutWaitsShort(ctx, leaving context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	return context.WithValue(ctx, cutKey{}, func() func() bool { return context.AfterFunc(leaving, cancel) }), cancel
}

// Waiting says that a call only waits for news, until over is called. Its caller can ask again.
func Waiting(ctx context.Context) (over func()) {
	begin, ok := ctx.Value(cutKey{}).(func() func() bool)
	if !ok {
		return func() {}
	}
	stop := begin()
	return func() { stop() }
}
