package config_test

import (
	"testing"

	"github.com/mca/mca/config"
)

func TestAnEmptyListOfFilesIsNoList(t *testing.T) {
	std := standard(t)
	save(t, "mca-params.toml", "count = 1")
	save(t, "a.toml", "count = 2")
	run := func() config.Report {
		return config.Load(t.Context(), config.Options{Params: params{count}, Standard: std})
	}
	for _, list := range []string{"", " ", ","} {
		std.Environ = []string{"OMPI_MCA_mca_base_param_files=" + list}
		expect(t, run(), "count", "1")
	}
	std.Args, std.Files = []string{"--mca", "mca_base_param_files", ""}, []string{""}
	expect(t, run(), "count", "1")
	std.Environ = []string{"OMPI_MCA_mca_base_param_files=a.toml"}
	expect(t, run(), "count", "2")
}
