package exchange

import (
	"context"
	"fmt"
	"os"

	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
)

// underLauncher meets in the shared folder if there is one, and otherwise at a socket of this host.
func (p setup) underLauncher(shared string, sealed bool) (session.Connect, error) {
	orphaned := watchLauncher()
	name := fmt.Sprintf("mca-%d-%s", os.Geteuid(), p.Job)
	return func(ctx context.Context, lose func()) (conn session.Conn, err error) {
		if err := identity.Join(); err != nil {
			return nil, err
		}
		if shared != "" {
			conn, err = newFolder(p, shared, name, sealed)
		} else {
			conn, err = p.connect(ctx, localSocket("@"+name))
		}
		if err != nil {
			return nil, err
		}
		return watched(conn, orphaned, lose), nil
	}, nil
}
