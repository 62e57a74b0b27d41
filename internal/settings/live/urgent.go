package live

import (
	"context"
	"time"
)

// LockedUntilNeeded is [Store.Locked] for work that can be done later, such as a retry. If another
// change has to wait for it for more than a moment, its context ends.
func (s *Store) LockedUntilNeeded(ctx context.Context, change func(context.Context) error) error {
	const moment = 100 * time.Millisecond
	return s.locked(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		ended := make(chan struct{})
		defer func() { cancel(); <-ended }()
		go func() {
			defer close(ended)
			defer cancel()
			for wasWaiting := false; ; {
				select {
				case <-ctx.Done():
					return
				case <-time.After(moment):
				}
				isWaiting := s.urgent.Load() > 0
				if wasWaiting && isWaiting {
					return
				}
				wasWaiting = isWaiting
			}
		}()
		return change(ctx)
	})
}
