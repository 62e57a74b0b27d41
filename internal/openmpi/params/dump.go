package params

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
)

const howToDump = "make it with: ompi_info --all --parsable > FILE"

// maxChoices is several times what any parameter has. It bounds the cost of reading a value.
const maxChoices = 256

// ReadDump adds the output of ompi_info --all --parsable, or of oshmem_info, to the catalog.
// It also takes that of prte_info --all and of pmix_info --all.
// It takes one of each, and of a parameter that both have, the first counts. A dump may have 8 MiB, 10,000 names
// and 64 KiB a value.
//
// ReadDump blocks until dump ends, and is not safe concurrently with any other use of c.
// After an error, c is as it was.
func (c *Catalog) ReadDump(dump io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(dump, limit.FileBytes+1))
	if err != nil {
		return err
	}
	if len(data) > limit.FileBytes {
		return errors.New("the dump is larger than the limit of 8 MiB")
	}
	text, err := scalar.Decode(data)
	if err != nil {
		return err
	}
	if isLaunchers, err := c.addLauncher(string(text)); isLaunchers {
		return err
	}
	d, err := parseDump(string(text))
	if err != nil {
		return err
	}
	if c.Major != 0 && d.major != c.Major {
		return fmt.Errorf("this dump is of Open MPI %d, but the one before it is of %d; give dumps of one installation", d.major, c.Major)
	}
	if c.describes(d) {
		return errors.New("this is a second dump of the same program, and the two would be mixed; give one of ompi_info and " +
			"at most one of oshmem_info. To compare two dumps, use the command diff")
	}
	c.add(d)
	return nil
}

// describes reports whether c has a dump of the program that made d. Only oshmem_info lists memheap, and only ompi_info lists pml.
func (c *Catalog) describes(d *dump) bool {
	if d.components["memheap"] != nil {
		return c.Components["memheap"] != nil
	}
	return c.Components["pml"] != nil
}

// IsDump reports whether a file's content is meant as a dump, even if it is cut off or was made without --parsable.
func IsDump(data []byte) bool {
	text, _ := scalar.Decode(data)
	return dumpLine().Match(text)
}

var dumpLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(ompi:version:full:\d|mca:\w+:\w+:param:\w+:value:| +MCA \w+: \w+ \(MCA v\d)`)
})

// A dump is the text of one run of ompi_info, parsed.
type dump struct {
	major          int
	build          map[string]string
	records        []*record
	components     map[string][]Component
	componentCount int
}

// A record is the lines of one name.
type record struct {
	framework, component, name string

	value, source, level, help, ctype string
	synonymOf                         string
	synonyms                          []string
	choices                           []Choice
	deprecated, complete              bool
}

func parseDump(text string) (*dump, error) {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	d := &dump{build: map[string]string{}, components: map[string][]Component{}}
	var continued *string // the value or help that a further line would belong to
	var number, start, end int
	for line := range strings.Lines(text) {
		number, end = number+1, end+len(line)
		line = strings.TrimSuffix(line, "\n")
		var err error
		if rest, ok := strings.CutPrefix(line, "mca:"); ok {
			continued, err = d.mcaLine(rest)
			if continued != nil {
				start = end - 1 - len(*continued)
			}
		} else if continued != nil {
			*continued = text[start : end-1]
		} else {
			d.headerLine(line)
		}
		if continued != nil && len(*continued) > limit.ValueBytes {
			err = limit.ErrValue
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return d, d.checkComplete(text)
}

// ConfigureLine is the name in [Catalog.Build] of the arguments that Open MPI's configure script was given.
const ConfigureLine = "config:cli"

// ConfigureArguments splits the value of [ConfigureLine], in which each argument has single quotes.
func ConfigureArguments(line string) []string {
	line = strings.Trim(line, " '")
	if line == "" {
		return nil
	}
	return strings.Split(line, "' '")
}

// headerLine takes a line such as option:mem-debug:no. A value with a colon in it has quotes.
func (d *dump) headerLine(line string) {
	end := strings.Index(line, `:"`)
	if strings.HasPrefix(line, ConfigureLine+":") {
		end = len(ConfigureLine)
	} else if end < 0 {
		end = strings.LastIndexByte(line, ':')
	}
	if end < 0 || len(d.build) == limit.Settings {
		return
	}
	name, value := line[:end], unquote(line[end+1:])
	d.build[name] = value
	if name == "ompi:version:full" {
		d.major = majorOf(value)
	}
}

func majorOf(version string) int {
	first, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(first)
	return major
}

// unquote drops the quotes that ompi_info puts around a value with a colon.
func unquote(value string) string {
	if len(value) > 2 && value[0] == '"' && value[len(value)-1] == '"' && strings.Contains(value, ":") {
		return value[1 : len(value)-1]
	}
	return value
}

// mcaLine takes a line after its "mca:". It returns the field if that can go on in the next line.
func (d *dump) mcaLine(line string) (*string, error) {
	framework, line, _ := strings.Cut(line, ":")
	component, line, _ := strings.Cut(line, ":")
	if version, ok := strings.CutPrefix(line, `version:"component:`); ok {
		version = strings.TrimSuffix(version, `"`)
		d.components[framework] = append(d.components[framework], Component{component, version})
		// oshmem_info states no version of its own.
		if d.major == 0 {
			d.major = majorOf(version)
		}
		d.componentCount++
		if len(d.components[framework]) > maxChoices || d.componentCount > limit.Settings {
			return nil, fmt.Errorf("more than the limit of %d components in a framework, or 10,000 in all", maxChoices)
		}
		return nil, nil
	}
	line, ok := strings.CutPrefix(line, "param:")
	if !ok {
		return nil, nil
	}
	name, line, _ := strings.Cut(line, ":")
	field, text, _ := strings.Cut(line, ":")
	if len(d.records) == 0 || d.records[len(d.records)-1].name != name || field == "value" {
		if len(d.records) == limit.Settings {
			return nil, limit.ErrSettings
		}
		d.records = append(d.records, &record{framework: framework, component: component, name: name})
	}
	return d.records[len(d.records)-1].set(field, text)
}

func (r *record) set(field, text string) (*string, error) {
	switch field {
	case "value":
		r.value = text
		return &r.value, nil
	case "help":
		r.help = text
		return &r.help, nil
	case "source":
		r.source = text
	case "level":
		r.level = text
	case "type":
		r.ctype = text
	case "deprecated":
		r.deprecated = text == "yes"
	case "synonym_of":
		r.synonymOf = strings.TrimPrefix(text, "name:")
	case "synonym":
		r.synonyms = append(r.synonyms, strings.TrimPrefix(text, "name:"))
	case "enumerator":
		digits, word, _ := strings.Cut(strings.TrimPrefix(text, "value:"), ":")
		if number, err := strconv.ParseInt(digits, 10, 64); err == nil {
			r.choices = append(r.choices, Choice{number, word})
		}
	case "disabled":
		r.complete = true
	}
	if len(r.choices) > maxChoices || len(r.synonyms) > maxChoices {
		return nil, fmt.Errorf("more than the limit of %d choices or synonyms of one parameter", maxChoices)
	}
	return nil, nil
}

// checkComplete refuses a dump that lacks something. Nothing marks its end, but it lists the
// components of all frameworks before the parameters of any.
func (d *dump) checkComplete(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("the dump is empty; " + howToDump)
	case len(d.records) == 0 && (strings.Contains(text, " MCA ") || strings.Contains(text, "Open MPI: ")):
		return errors.New("the dump was made without --parsable; " + howToDump)
	case len(d.records) == 0 && d.major == 0:
		return errors.New("this is no dump of Open MPI's parameters; " + howToDump)
	case len(d.records) == 0:
		return errors.New("the dump has no parameters: it is cut off, or was made without --all; " + howToDump)
	case !strings.HasSuffix(text, "\n"):
		return errors.New("the dump is cut off in its last line; " + howToDump)
	case d.build["path:sysconfdir"] == "" || d.major == 0:
		return errors.New("the dump lacks the installation's version and paths: its start is cut off, or it was made without --all; " + howToDump)
	}
	described := map[string]bool{"installdirs": true} // the one framework without parameters
	for _, r := range d.records {
		if !r.complete || r.source == "" || r.ctype == "" {
			return fmt.Errorf("the dump is cut off in the parameter %s; %s", printable.Quote(r.name), howToDump)
		}
		described[r.framework] = true
	}
	for _, framework := range slices.Sorted(maps.Keys(d.components)) {
		if !described[framework] {
			return fmt.Errorf("the dump is cut off: it has no parameter of the framework %s; %s", printable.Quote(framework), howToDump)
		}
	}
	return nil
}
