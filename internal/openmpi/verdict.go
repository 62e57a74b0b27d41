package openmpi

import (
	"errors"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
)

// A verdict is what becomes of one value, taken by itself.
type verdict struct {
	// used is the value that Open MPI takes it for, as ompi_info prints it, unless refused.
	used string
	// refused says that Open MPI can use no value of it: it keeps its default, or stops.
	refused bool
	// meant is a spelling of the likely meaning that Open MPI reads correctly, if hasMeant.
	meant    string
	hasMeant bool
	// severity and message are the finding. Both are empty for a correct value.
	severity config.Severity
	message  string
}

const noSuchInterface = "only commas part this list, so Open MPI finds no such interface"

// judge reads e's value as Open MPI will. A name that the catalog lacks is read as a string.
func (l *load) judge(e *entry) verdict {
	p := l.paramFor(e.key)
	if p.kind == kindFilter {
		return l.judgeFilter(p, e)
	}
	used, ok := p.read(e.raw)
	if e.ours {
		v := verdict{used: used, meant: e.raw, hasMeant: true}
		if p.listsInterfaces() && strings.ContainsAny(e.raw, "; \t") {
			v.meant = withCommas(e.raw)
			v.fault(config.SeverityWarning, e, p, noSuchInterface, nil)
		}
		return v
	}
	meant, err := p.mean(e.clean)
	v := verdict{used: used, refused: !ok, meant: meant, hasMeant: err == nil}
	right, _ := p.read(meant)
	fallback, _ := p.defaultValue()
	switch zero, octal := errors.AsType[*scalar.LeadingZeroError](err); {
	case !ok:
		v.fault(config.SeverityError, e, p, p.refusal(), err)
	case p.kind == kindFloat && e.raw == "" && e.origin.Kind != config.KindEnvironment && e.origin.Kind != config.KindFlag:
		v.refused = true
		v.fault(config.SeverityError, e, p, "Open MPI crashes on an empty number in a file", nil)
	case octal:
		v.meant, err = p.mean(zero.Sign + zero.Digits + zero.Unit)
		v.hasMeant = err == nil
		if v.meant == used {
			break
		}
		if asOctal, _ := p.mean(zero.Sign + "0o" + zero.Digits + zero.Unit); asOctal == used {
			v.fault(config.SeverityWarning, e, p, "the leading zero makes it octal, so Open MPI uses "+used, nil)
		} else {
			v.fault(config.SeverityError, e, p, "Open MPI reads it as "+used, nil)
		}
	case p.kind == kindVerbosity && errors.Is(err, scalar.ErrRange):
		v.meant, v.hasMeant = used, true
		v.fault(config.SeverityWarning, e, p, "levels go from -1 to 100, so Open MPI uses "+used, nil)
	case p.kind == kindFlags && e.raw == "" && fallback != "":
		v.hasMeant = false
		v.fault(config.SeverityWarning, e, p, "Open MPI turns every flag off", nil)
	case p.kind == kindString && e.doubt != nil:
		v.severity = config.SeverityWarning
		v.message = e.String() + ": Open MPI takes all of this as the value, with any quotes, comment and invisible characters"
	case p.name == privateNetworks && strings.Contains(e.raw, ","):
		v.meant = strings.ReplaceAll(meant, ",", ";")
		v.fault(config.SeverityWarning, e, p, "semicolons part this list, so Open MPI uses only its first item", nil)
	case p.listsInterfaces() && withCommas(meant) != meant:
		v.meant = withCommas(meant)
		v.fault(config.SeverityError, e, p, noSuchInterface, nil)
	case p.listsInterfaces() && err == nil && strings.Join(splitList(used), ",") == right, err == nil && used == right:
	case p.isUnlimited(e.clean) && used == fallback:
		v.meant, v.hasMeant = used, true
	case p.kind == kindString && e.syntax == syntaxOption && e.raw != e.clean:
		v.fault(config.SeverityError, e, p, "Open MPI finds the end of a quoted value only at the line's last quote that a blank follows", err)
	case p.kind == kindString:
		v.fault(config.SeverityError, e, p, "Open MPI keeps "+intruder(e)+" as part of the value", err)
	default:
		v.fault(config.SeverityError, e, p, "Open MPI reads it as "+used, err)
	}
	return v
}

// paramFor returns the parameter that says how key's value is read.
func (c *Catalog) paramFor(key string) *param {
	if n := c.find(key); n != nil {
		return n.param
	}
	for _, stem := range perInterface {
		if n := c.names[stem]; n != nil && strings.HasPrefix(key, stem+"_") {
			return n.param
		}
	}
	return &param{name: key, kind: kindString}
}

// perInterface are the parameters that a job registers again for each network interface.
var perInterface = []string{"btl_tcp_bandwidth", "btl_tcp_latency"}

// vital holds the parameters without which Open MPI's lowest layer does not start.
var vital = strings.Fields(`mca_base_suppress_override_warning opal_abort_delay opal_abort_print_stack opal_cuda_support
	opal_warn_on_missing_libcuda`)

func (p *param) refusal() string {
	if p.kind == kindVerbosity && p.name == p.framework+"_base_verbose" {
		return "Open MPI refuses it, and then cannot open the " + p.framework + " framework"
	}
	if slices.Contains(vital, p.name) {
		return "Open MPI refuses it, and then no job can start"
	}
	if value, known := p.defaultValue(); known && value != "" {
		return "Open MPI refuses it and runs with its default, " + value
	}
	return "Open MPI refuses it and runs with its default"
}

// intruder names what has got into a value that was not meant to.
func intruder(e *entry) string {
	switch {
	case strings.HasPrefix(e.raw, `"`) || strings.HasPrefix(e.raw, "'"):
		return "the quotes"
	case strings.TrimRight(e.raw, cBlanks) != e.clean && e.raw != e.clean:
		return "the comment"
	case strings.HasSuffix(e.raw, "\r"):
		return "the carriage return"
	}
	return "the blanks"
}

// fault records what Open MPI does with e, and how to put it right. why is the error of mean.
func (v *verdict) fault(severity config.Severity, e *entry, p *param, outcome string, why error) {
	v.severity, v.message = severity, e.String()+": "+outcome+"; "
	switch {
	case v.hasMeant:
		v.message += e.correction(v.meant)
	case e.clean == "":
		v.message += p.advice(nil)
	default:
		v.message += p.advice(why)
	}
}

// advice says what to write in place of a value without a plain meaning. why is the error of mean.
func (p *param) advice(why error) string {
	if zero, ok := errors.AsType[*scalar.LeadingZeroError](why); ok {
		return "the value " + zero.Error()
	}
	if ambiguous, ok := errors.AsType[scalar.AmbiguousError](why); ok {
		return "the value " + ambiguous.Error()
	}
	if why == nil || errors.Is(why, scalar.ErrSyntax) {
		return "write " + p.accepts()
	}
	return "the value " + why.Error() + ": write " + p.accepts()
}

// isUnlimited reports whether text is the usual -1 for "no limit", where that is the default too.
func (p *param) isUnlimited(text string) bool {
	fallback, known := p.defaultValue()
	wrapped, ok := p.read("-1")
	return (p.kind == kindSize || p.kind == kindUnsigned) && scalar.Clean(text) == "-1" && known && ok && wrapped == fallback
}

func (e *entry) correction(value string) string {
	advice := "write " + e.written(printable.Cut(e.key), printable.Excerpt(value))
	if strings.HasSuffix(e.raw, "\r") {
		advice += ", and save the file with LF line ends, not CRLF"
	}
	return advice
}
