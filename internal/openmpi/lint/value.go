package lint

import (
	"errors"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/settings/scalar"
)

// Diagnosis is what is wrong with one value, whatever the other settings are.
type Diagnosis struct {
	// Severity is empty for a correct value.
	Severity config.Severity
	// Meant is the likely meaning in a spelling that Open MPI reads correctly, if HasMeant.
	Meant    string
	HasMeant bool
	// Unusable says that Open MPI can make no use of the value: it keeps its default, or stops.
	Unusable bool

	outcome string // what Open MPI does
	advice  string // what to do if there is no Meant
}

func (d Diagnosis) withMeant(meant string) Diagnosis {
	d.Meant, d.HasMeant = meant, true
	return d
}

func (d Diagnosis) asError(outcome string) Diagnosis {
	d.Severity, d.outcome = config.SeverityError, outcome
	return d
}

func (d Diagnosis) asWarning(outcome string) Diagnosis {
	d.Severity, d.outcome = config.SeverityWarning, outcome
	return d
}

// wrongValue reports the diagnosis, as a warning if Open MPI does not get to read the value.
func wrongValue(r *rank.Result, e *source.Entry) []config.Problem {
	d := Diagnose(r, e)
	if d.Severity == "" || !e.Translated && !e.Param.Known() {
		return nil
	}
	if d.HasMeant && d.advice != "" {
		d.advice = "write " + e.Spell(e.Key, d.Meant)
		if strings.HasSuffix(e.Raw, "\r") {
			d.advice += ", and save the file with LF line ends, not CRLF"
		}
	}
	message := d.outcome
	if d.advice != "" {
		message += "; " + d.advice
	}
	switch o := r.Outcomes[e.Target()]; {
	case e != o.Winner && e != o.ValueFrom && o.Winner != nil:
		return warningAt(e, message+" (harmless while "+placeOf(o.Winner, e)+" outranks it)")
	case !e.Translated && e.Name != nil && !r.Usable(e.Param.Framework, e.Param.Component):
		return warningAt(e, message+" (harmless while "+e.Param.Component+" is not selected)")
	}
	return []config.Problem{e.Problem(d.Severity, message)}
}

const noSuchInterface = "only commas part this list, so Open MPI finds no such interface"

// Diagnose compares the value that Open MPI takes e for with the one that was meant.
func Diagnose(r *rank.Result, e *source.Entry) Diagnosis {
	p := e.Param
	if e.Err != nil {
		return Diagnosis{Unusable: true}.asError(advise(p, e.Err))
	}
	meant, err := p.Normalize(e.Intended)
	d := Diagnosis{Meant: meant, HasMeant: err == nil, Unusable: e.Refused, advice: advise(p, err)}
	if e.Intended == "" {
		d.advice = advise(p, nil)
	}
	right, _ := p.Read(meant)
	fallback, _ := p.Default()
	zero, leadingZero := errors.AsType[*scalar.LeadingZeroError](err)
	switch {
	case p.Kind == params.Filter:
		return diagnoseFilter(r, e, d)
	case e.Translated && p.ListsInterfaces() && strings.ContainsAny(e.Raw, "; \t"):
		return d.withMeant(withCommas(e.Raw)).asWarning(noSuchInterface)
	case e.Translated:
		return d.withMeant(e.Raw)
	case e.Refused:
		return d.asError(explainRefusal(p))
	case leadingZero:
		return diagnoseLeadingZero(e, zero)
	case p.Kind == params.Verbosity && errors.Is(err, scalar.ErrRange):
		return d.withMeant(e.Used).asWarning("levels go from -1 to 100, so Open MPI uses " + e.Used)
	case p.Kind == params.Flags && e.Raw == "" && fallback != "":
		d.HasMeant = false
		return d.asWarning("Open MPI turns every flag off")
	case p.Kind == params.String && e.Ambiguous:
		d.advice = ""
		return d.asWarning("Open MPI takes all of this as the value, with any quotes, comment and invisible characters")
	case p.Name == params.PrivateNetworks && strings.Contains(e.Raw, ","):
		return d.withMeant(strings.ReplaceAll(meant, ",", ";")).asWarning("semicolons part this list, so Open MPI uses only its first item")
	case p.ListsInterfaces() && withCommas(meant) != meant:
		return d.withMeant(withCommas(meant)).asError(noSuchInterface)
	case err == nil && (e.Used == right || p.ListsInterfaces() && strings.Join(params.SplitList(e.Used), ",") == right):
		return d
	case p.IsUnlimited(e.Intended) && e.Used == fallback:
		return d.withMeant(e.Used)
	case p.Kind == params.String && e.Syntax == source.Option && e.Raw != e.Intended:
		return d.asError("Open MPI finds the end of a quoted value only at the line's last quote that a blank follows")
	case p.Kind == params.String:
		return d.asError("Open MPI keeps " + strayText(e) + " as part of the value")
	}
	return d.asError("Open MPI reads it as " + e.Used)
}

func diagnoseLeadingZero(e *source.Entry, zero *scalar.LeadingZeroError) Diagnosis {
	decimal, err := e.Param.Normalize(zero.Sign + zero.Digits + zero.Unit)
	octal, _ := e.Param.Normalize(zero.Sign + "0o" + zero.Digits + zero.Unit)
	d := Diagnosis{Meant: decimal, HasMeant: err == nil, advice: advise(e.Param, nil)}
	switch e.Used {
	case decimal:
		return d
	case octal:
		return d.asWarning("the leading zero makes it octal, so Open MPI uses " + e.Used)
	}
	return d.asError("Open MPI reads it as " + e.Used)
}

// neededToStart holds the parameters without which Open MPI's lowest layer does not start.
var neededToStart = strings.Fields(`mca_base_suppress_override_warning opal_abort_delay opal_abort_print_stack opal_cuda_support
	opal_warn_on_missing_libcuda`)

func explainRefusal(p *params.Param) string {
	switch value, known := p.Default(); {
	case p.Kind == params.Float: // it makes a number of any other text
		return "Open MPI crashes on an empty number in a file"
	case p.Kind == params.Verbosity && p.Name == p.Framework+"_base_verbose":
		return "Open MPI refuses it, and then cannot open the " + p.Framework + " framework"
	case slices.Contains(neededToStart, p.Name):
		return "Open MPI refuses it, and then no job can start"
	case known && value != "":
		return "Open MPI refuses it and runs with its default, " + value
	}
	return "Open MPI refuses it and runs with its default"
}

// strayText names what has got into a value by mistake.
func strayText(e *source.Entry) string {
	switch {
	case strings.HasPrefix(e.Raw, `"`) || strings.HasPrefix(e.Raw, "'"):
		return "the quotes"
	case strings.TrimRight(e.Raw, params.Blanks) != e.Intended && e.Raw != e.Intended:
		return "the comment"
	case strings.HasSuffix(e.Raw, "\r"):
		return "the carriage return"
	}
	return "the blanks"
}

// advise says what to write in place of a value without a plain meaning, given the error of Normalize.
func advise(p *params.Param, err error) string {
	if zero, ok := errors.AsType[*scalar.LeadingZeroError](err); ok {
		return "the value " + zero.Error()
	}
	if ambiguous, ok := errors.AsType[scalar.AmbiguousError](err); ok {
		return "the value " + ambiguous.Error()
	}
	if err == nil || errors.Is(err, scalar.ErrSyntax) {
		return "write " + p.Accepts()
	}
	return "the value " + err.Error() + ": write " + p.Accepts()
}

// withCommas puts commas in place of the blanks and semicolons of a list of names.
func withCommas(list string) string {
	return strings.Join(strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; \t", r) }), ",")
}
