package fossil

import "context"

type prefixKey struct{}

// WithPrefix returns the context of a request that reached its repository under a path, such as /NAME,
// which has been cut from its URL. [Repo.Handler] then puts that path in links, redirects and cookies.
func WithPrefix(ctx context.Context, prefix string) context.Context {
	return context.WithValue(ctx, prefixKey{}, prefix)
}

// Prefix returns what was given to [WithPrefix], or "".
func Prefix(ctx context.Context) string {
	prefix, _ := ctx.Value(prefixKey{}).(string)
	return prefix
}
