// Package kubernetes_test checks job.yaml against Kubernetes' own types, and against the component that reads its variables.
package kubernetes_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/address"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// decode refuses a field that is unknown, repeated or in the wrong letter case, as the API server does.
func decode[T any](t *testing.T, document string) (object T) {
	t.Helper()
	converted, err := yaml.YAMLToJSONStrict([]byte(document))
	must(t, err)
	strictErrs, err := json.UnmarshalStrict(converted, &object)
	must(t, errors.Join(append(strictErrs, err)...))
	return object
}

func readManifest(t *testing.T) (core.Service, batch.Job) {
	text, err := os.ReadFile("job.yaml")
	must(t, err)
	service, job, _ := strings.Cut(string(text), "\n---\n")
	return decode[core.Service](t, service), decode[batch.Job](t, job)
}

func TestServiceNamesTheJobsPods(t *testing.T) {
	service, job := readManifest(t)
	pod := job.Spec.Template.Spec
	for claim, holds := range map[string]bool{
		"the first object is a Service": service.GroupVersionKind() == core.SchemeGroupVersion.WithKind("Service"),
		"the second is a Job":           job.GroupVersionKind() == batch.SchemeGroupVersion.WithKind("Job"),
		"the service is headless":       service.Spec.ClusterIP == core.ClusterIPNone,
		"it selects the Job's pods":     service.Spec.Selector[batch.JobNameLabel] == job.Name,
		"it is their subdomain":         pod.Subdomain == service.Name,
		"the Job is indexed":            *job.Spec.CompletionMode == batch.IndexedCompletion,
		"all pods run at once":          *job.Spec.Parallelism == *job.Spec.Completions,
		"no rank is started again":      pod.RestartPolicy == core.RestartPolicyNever && *job.Spec.BackoffLimit == 0,
	} {
		if !holds {
			t.Errorf("it is not true that %s", claim)
		}
	}
}

func TestEachPodKnowsItsPlace(t *testing.T) {
	service, job := readManifest(t)
	size := int(*job.Spec.Completions)
	for index := range size {
		environ := []string{fmt.Sprint("JOB_COMPLETION_INDEX=", index)}
		for _, variable := range job.Spec.Template.Spec.Containers[0].Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				variable.Value = "from the Secret"
			}
			environ = append(environ, variable.Name+"="+variable.Value)
		}
		// Opening contacts nobody.
		rt, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", environ)}, Strict: true}, address.Component)
		must(t, err)
		must(t, rte.Framework.Use(rt, func(l rte.Launcher) error {
			if l.Rank() != index || l.Size() != size {
				t.Errorf("pod %d of %d is rank %d of %d", index, size, l.Rank(), l.Size())
			}
			return nil
		}))
		coordinator, err := rt.Snapshot().Lookup("rte_address_coordinator")
		must(t, err)
		if host, _, _ := net.SplitHostPort(coordinator.Value); host != job.Name+"-0."+service.Name {
			t.Errorf("the coordinator %s is not the first pod", coordinator.Value)
		}
		must(t, rt.Close(t.Context()))
	}
}
