package source

import (
	"strings"

	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/printable"
)

// wrongPrefixes holds what people write in place of the three that are read, and last the empty one.
var wrongPrefixes = append(strings.Fields(`OMPI_MCA_ PRTE_MCA_ PMIX_MCA_ PRRTE_MCA_ ORTE_MCA_ OPAL_MCA_ OPENMPI_MCA_ OPEN_MPI_MCA_
	OMP_MCA_ OPMI_MCA_ MPI_MCA_ PMI_MCA_ OMPI_MAC_ OMPI_ MCA_`), "")

// Misnamed explains a variable that names a parameter, but has a wrong prefix or none. It returns "" for any other.
func Misnamed(c *params.Catalog, variable string) string {
	if prefix, _ := params.CutLauncherPrefix(variable); prefix != "" || strings.HasPrefix(variable, Prefix) {
		return ""
	}
	for _, prefix := range wrongPrefixes {
		if len(variable) <= len(prefix) || !strings.EqualFold(variable[:len(prefix)], prefix) {
			continue
		}
		key := variable[len(prefix):]
		// Without the letters MCA, a word such as btl or MPI_ROOT is the script's own.
		if strings.Contains(prefix, "_MCA_") {
			key = strings.ToLower(key)
		} else if !strings.Contains(key, "_") {
			continue
		}
		if right := variableFor(c, prefix, key); right != "" {
			return "nothing reads " + printable.Cut(variable) + ", since its prefix is wrong or missing; write " + printable.Cut(right)
		}
	}
	return ""
}

// variableFor returns the variable that sets key, or "" if it is no parameter.
func variableFor(c *params.Catalog, wrongPrefix, key string) string {
	moved := c.MovedTo(key)
	prefix, name := params.CutLauncherPrefix(moved)
	switch {
	case c.Find(key) != nil:
		return Prefix + key
	case c.Launcher(prefix).Names[name] != nil, strings.Contains(wrongPrefix, "_MCA_") && params.HasSuccessor(key, moved):
		return moved
	}
	return ""
}
