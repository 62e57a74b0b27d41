package source

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// withoutServiceLinks drops the variables that Kubernetes gives every pod for each service. For a
// service named app, they are APP_PORT=tcp://10.0.0.1:80, APP_SERVICE_HOST and several more.
func (l *Layer) withoutServiceLinks(schema *param.Schema, given entryList) entryList {
	var services []string
	for _, e := range given {
		service, isPort := strings.CutSuffix(e.Variable, "PORT")
		protocol, address, _ := strings.Cut(l.Environ[e.Variable], "://")
		_, notAddress := netip.ParseAddrPort(address)
		if !isPort || !strings.HasSuffix(service, "_") || notAddress != nil || !slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) {
			continue
		}
		// Anything but a number could be meant to hold such an address, so it takes a second sign.
		d := schema.Find(e.Name)
		isNumber := d != nil && (d.Codec.Name == "int" || d.Codec.Name == "unsigned")
		if _, hasHost := l.Environ[service+"SERVICE_HOST"]; !hasHost && !isNumber {
			continue
		}
		services = append(services, service)
		if d != nil {
			message := e.Variable + " is passed over: it is a service link, which Kubernetes sets for the service " +
				strings.ToLower(strings.TrimSuffix(service, "_")) + "; set enableServiceLinks: false in the pod's spec"
			l.Notices = append(l.Notices, problem.New(problem.SeverityWarning, d.Info.Name, e.Origin, message))
		}
	}
	return slices.DeleteFunc(given, func(e Entry) bool {
		return slices.ContainsFunc(services, func(service string) bool {
			rest, ofService := strings.CutPrefix(e.Variable, service)
			isDetail := rest == "SERVICE_HOST" || strings.HasPrefix(rest, "SERVICE_PORT") || strings.HasPrefix(rest, "PORT_")
			return ofService && (rest == "PORT" || isDetail && !schema.Sets(e.Name))
		})
	})
}
