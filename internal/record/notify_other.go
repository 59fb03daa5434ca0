//go:build !linux

package record

import (
	"context"
	"errors"
)

func closedAfterWriting(context.Context, string) (<-chan struct{}, error) {
	return nil, errors.ErrUnsupported
}
