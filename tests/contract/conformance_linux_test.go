package contract

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework/frameworktest"
)

func TestBuiltInComponentsConform(t *testing.T) {
	sockets, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(t, err)
	defer syscall.Close(sockets[0])
	defer syscall.Close(sockets[1])
	// These components decline unless their launcher seems to have started the process.
	launchers := map[string]map[string]string{
		"rte/pmi":    {"PMI_FD": strconv.Itoa(sockets[0]), "PMI_RANK": "0", "PMI_SIZE": "1"},
		"rte/mpirun": {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1", "OMPI_COMM_WORLD_LOCAL_SIZE": "1", "PMIX_NAMESPACE": "1"},
		"rte/srun":   {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_NTASKS": "1"},
	}
	settings := map[string]map[string]string{
		"rte/address": {"rte_address_coordinator": "127.0.0.1:7000", "rte_address_size": "1", "rte_address_rank": "0", "rte_address_secret": "s3cret"},
	}
	for _, component := range job.Components() {
		t.Run(component.String(), func(t *testing.T) {
			for name, value := range launchers[component.String()] {
				t.Setenv(name, value)
			}
			frameworktest.Conform(t, settings[component.String()], nil, component, job.Components()...)
		})
	}
}
