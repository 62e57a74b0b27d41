package launch

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/mca/mca/components/internal/profile"
)

// writeProfiles prints a table of each rank's calls.
func writeProfiles(w io.Writer, byRank [][]profile.CallStats) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RANK\tCALL\tSECONDS\tCALLS\tBYTES")
	for rank, calls := range byRank {
		if len(calls) == 0 {
			fmt.Fprintf(table, "%d\t(none reported)\t-\t-\t-\n", rank)
		}
		for _, c := range calls {
			fmt.Fprintf(table, "%d\t%s\t%.6f\t%d\t%d\n", rank, c.Name, c.Time.Seconds(), c.Calls, c.Bytes)
		}
	}
	return table.Flush()
}
