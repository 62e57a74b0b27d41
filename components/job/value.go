package job

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/job/internal/value"
)

// SendValue is [Group.Send] for a Go value, which it encodes with encoding/gob. It sends nothing
// and fails if gob would lose a part of v, such as an unexported field that is set, or if v has a cycle.
func SendValue[T any](ctx context.Context, g *Group, to, tag int, v T) error {
	var bytes int
	if g.profiled() {
		defer g.recordCounted("SendValue", &bytes, time.Now())
	}
	data, err := value.Encode(v)
	if err != nil {
		return err
	}
	bytes = len(data)
	return g.send(ctx, to, tag, data, Standard)
}

// RecvValue is [Group.Recv] for a message of [SendValue], of any length. The two must have the same T, apart
// from pointers. Any other message is taken all the same, and gives its status and an error.
func RecvValue[T any](ctx context.Context, g *Group, from, tag int) (_ T, received Status, _ error) {
	if g.profiled() {
		defer g.recordReceive("RecvValue", 0, &received, time.Now())
	}
	var none T
	if !g.canReceive(from, tag) {
		status, err := g.recvNothing(from, tag)
		return none, status, err
	}
	data, status, err := g.recvWhole(ctx, from, tag)
	if err != nil {
		return none, status, err
	}
	v, err := decodeFrom[T](status.Source, data)
	return v, status, err
}

func (g *Group) recvWhole(ctx context.Context, from, tag int) ([]byte, Status, error) {
	message, err := g.group.Messenger.Claim(ctx, g.group.Envelope(from, tag), true)
	if err != nil {
		return nil, Status{}, err
	}
	data := make([]byte, message.Status().Size)
	status, err := message.Recv(ctx, data)
	if err != nil && errors.Is(err, ctx.Err()) {
		// The context ended just after the claim, and no other call could receive the message.
		status, err = message.Recv(context.WithoutCancel(ctx), data)
	}
	return data, g.status(status), err
}

// BroadcastValue is a collective that returns the root's v on every rank, encoded as by [SendValue].
// The root gets v itself. On other ranks v only gives the type, which must be the same.
func BroadcastValue[T any](ctx context.Context, g *Group, root int, v T) (T, error) {
	var none T
	mine := collective.Encoded{Type: reflect.TypeFor[T]()}
	if g.Rank() == root {
		mine.Data, mine.Err = value.Encode(v)
	}
	data, err := g.group.BroadcastValue(ctx, root, mine)
	switch {
	case err != nil:
		return none, err
	case g.Rank() == root:
		return v, nil
	}
	return decodeFrom[T](root, data)
}

// GatherValues is a collective that returns a copy of every rank's v to the root, in the order of
// the ranks, and nil to the others. The values have one type, and are encoded as by [SendValue].
func GatherValues[T any](ctx context.Context, g *Group, root int, v T) ([]T, error) {
	mine := collective.Encoded{Type: reflect.TypeFor[T]()}
	mine.Data, mine.Err = value.Encode(v)
	all, err := g.group.GatherValues(ctx, root, mine)
	if err != nil || g.Rank() != root {
		return nil, err
	}
	values := make([]T, len(all))
	for rank, data := range all {
		if values[rank], err = decodeFrom[T](rank, data); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func decodeFrom[T any](rank int, data []byte) (T, error) {
	v, err := value.Decode[T](data)
	if err != nil {
		err = fmt.Errorf("from rank %d: %w", rank, err)
	}
	return v, err
}
